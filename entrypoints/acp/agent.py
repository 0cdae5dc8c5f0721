"""The protocol's methods. The SDK checks the parameters, and calls each method by its name."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import field
from datetime import UTC, datetime
from typing import Any, Literal

from acp import schema

from ama.acp import inputs, options
from ama.acp.conversation import Conversation, Opened
from ama.acp.wire import Wire
from ama.application.ports.session_archive import SessionSummary
from ama.application.session.options import SessionTarget
from ama.common.language import tr
from ama.domain.errors import SessionError
from ama.domain.mcp.server import McpServer
from ama.domain.phrase import phrase
from ama.domain.value import component
from ama.domain.version import VERSION

Servers = Sequence[object] | None

_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "fork": {}, "close": {}},
}


@component
class Agent:
    """The conversations of one editor. Each has its own folder, and starts from the config."""

    wire: Wire
    open_runtime: Callable[[str, SessionTarget | None, tuple[McpServer, ...]], Awaitable[Opened]]
    saved_sessions: Callable[[str | None], Sequence[SessionSummary]]
    require_key: Callable[[], Awaitable[None]]
    _open: dict[str, Conversation] = field(default_factory=dict)

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        auth = client_capabilities.auth if client_capabilities else None
        about = tr("Run `ama` in a terminal, and give it a key, a relay or your ChatGPT plan.")
        set_up: dict[str, Any] = {"id": "set-up", "name": tr("Set up ama"), "description": about}
        return schema.InitializeResponse(
            protocol_version=1,
            agent_info=schema.Implementation(name="ama", version=VERSION),
            agent_capabilities=schema.AgentCapabilities.model_validate(_CAPABILITIES),
            auth_methods=[
                schema.TerminalAuthMethod(**set_up, args=["--set-up"])
                if auth and auth.terminal
                else schema.AuthMethodAgent(**set_up)
            ],
        )

    async def authenticate(self, **_: Any) -> None:
        await self.require_key()

    async def new_session(
        self, cwd: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.NewSessionResponse:
        opened = await self._begin(cwd, mcp_servers)
        return schema.NewSessionResponse(session_id=opened.session.id, **opened.introduce())

    async def fork_session(
        self, session_id: str, cwd: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.ForkSessionResponse:
        copy = await self._begin(cwd, mcp_servers, "fork", session_id)
        return schema.ForkSessionResponse(session_id=copy.session.id, **copy.introduce())

    async def load_session(
        self, session_id: str, cwd: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.LoadSessionResponse:
        conversation = await self._resume(session_id, cwd, mcp_servers)
        conversation.session.require_idle()  # A running call would be replayed as interrupted.
        conversation.show_branch()
        return schema.LoadSessionResponse(**conversation.introduce())

    async def resume_session(
        self, session_id: str, cwd: str, mcp_servers: Servers = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        conversation = await self._resume(session_id, cwd, mcp_servers)
        return schema.ResumeSessionResponse(**conversation.introduce())

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        folder = None if cwd is None else inputs.folder(cwd)
        sessions = [
            schema.SessionInfo(
                session_id=each.id,
                cwd=cwd or each.cwd,
                title=each.name or each.first_prompt,
                updated_at=datetime.fromtimestamp(each.modified_at / 1000, UTC).isoformat(),
            )
            for each in await asyncio.to_thread(self.saved_sessions, folder)
            if each.is_conversation
        ]
        return schema.ListSessionsResponse(sessions=sessions)

    async def close_session(self, session_id: str, **_: Any) -> None:
        self._conversation(session_id)
        await self._open.pop(session_id).close()

    async def prompt(
        self, session_id: str, prompt: Sequence[object], **_: Any
    ) -> schema.PromptResponse:
        stop_reason = await self._conversation(session_id).prompt(prompt)
        return schema.PromptResponse(stop_reason=stop_reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if conversation := self._open.get(session_id):
            conversation.cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        options.set_option(self._conversation(session_id), "mode", mode_id)

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        conversation = self._conversation(session_id)
        options.set_option(conversation, config_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=conversation.config_options())

    async def close_all(self) -> None:
        closing = [each.close() for each in self._open.values()]
        self._open.clear()
        await asyncio.gather(*closing)

    def _conversation(self, session_id: str) -> Conversation:
        if session_id not in self._open:
            raise SessionError(
                phrase("No session '{id}' is open. Load it, or start a new one.", id=session_id)
            )
        return self._open[session_id]

    async def _resume(self, session_id: str, cwd: str, servers: Servers) -> Conversation:
        wanted = inputs.folder(cwd), inputs.mcp_servers(servers)
        if held := self._open.get(session_id):
            if (held.cwd, held.services.editor_servers) == wanted:
                return held
            await self.close_session(session_id)
        return await self._begin(cwd, servers, "resume", session_id)

    async def _begin(
        self, cwd: str, servers: Servers, how: Literal["fork", "resume"] | None = None, of: str = ""
    ) -> Conversation:
        target = SessionTarget(how, of, is_whole_id=True) if how else None
        opened = await self.open_runtime(inputs.folder(cwd), target, inputs.mcp_servers(servers))
        conversation, session = Conversation(opened, self.wire), opened.runtime.session
        try:
            if how != "resume":
                self.wire.hold(session.id)
            await conversation.begin()
        except BaseException:
            await conversation.close()
            raise
        self._open[session.id] = conversation
        return conversation
