"""The way in: configuration, keys and connections, shared by calls and sessions."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, get_args, overload

from ama.application.agent.assemble import AssembleSession
from ama.application.agent.options import Extensions, SessionOptions
from ama.application.events import Decision, PermissionRequest
from ama.application.host import Host, as_tools
from ama.application.ports.approvals import Approver
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.conversation.stream import BlockEvent
from ama.domain.errors import reporting_os_errors
from ama.domain.settings import Limits
from ama.sdk.call import Emit, call
from ama.sdk.options import (
    Approve,
    CallOptions,
    Conversation,
    Path,
    Picture,
    RunOptions,
    check_given,
    check_options,
)
from ama.sdk.results import Reply, Result
from ama.sdk.session import Session, Setup, begun
from ama.sdk.stream import Stream

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
OUTPUT_RETRIES = 2


class Client(Host):
    """It reads the user's config and keys; it writes nothing and prints nothing unless asked.

    `config` stands in for config.json, and `env` for the process's environment. `http_client` is
    used as it is and left open. Tools and handlers added to the client serve later sessions.
    """

    def __init__(
        self,
        *,
        config: Mapping[str, Any] | None = None,
        http_client: "httpx.AsyncClient | None" = None,
        profile: Path | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        on_warning: Callable[[str], None] = StartupOptions.warn,
    ) -> None:
        check_given(http_client=http_client, profile=profile, cwd=cwd, on_warning=on_warning)
        launch = StartupOptions(warn=on_warning, config=config)
        launch = replace(
            launch,
            profile=os.fspath(profile) if profile else None,
            cwd=os.path.abspath(cwd or launch.cwd),
            environ=launch.environ if env is None else dict(env),
        )
        with reporting_os_errors():
            self._wiring = Container(launch)
            self._wiring.shared.http_client.override(http_client)
            super().__init__(Extensions(), self._wiring.hosts.function_tool, on_warning)
        self._host_loading: asyncio.Future[None] | None = None

    async def __aenter__(self) -> Self:
        with reporting_os_errors():
            self._wiring.config.settings()  # Reports a bad config before the first call does.
            await self._load_host()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        try:
            await self._extensions.finish()
        finally:
            await self._wiring.shared.http().aclose()

    async def complete(self, prompt: Conversation, **options: Unpack[CallOptions]) -> Reply:
        """One call to a model, with no agent around it."""
        return await self._call(prompt, options, None)

    def stream(
        self, prompt: Conversation, **options: Unpack[CallOptions]
    ) -> Stream[BlockEvent, Reply]:
        """As `complete`, with the pieces of the reply as they arrive."""
        return Stream(partial(self._call, prompt, options))

    @overload
    async def run(
        self, prompt: str, *, images: Sequence[Picture] = (), **options: Unpack[RunOptions]
    ) -> Result[str]: ...
    @overload
    async def run(
        self,
        prompt: str,
        *,
        output_type: type[T],
        images: Sequence[Picture] = (),
        **options: Unpack[RunOptions],
    ) -> Result[T]: ...
    async def run(
        self,
        prompt: str,
        *,
        output_type: Any = None,
        images: Sequence[Picture] = (),
        **options: Unpack[RunOptions],
    ) -> Result[Any]:
        """One prompt in a session of its own."""
        async with self.session(**options) as session:
            return await session.prompt(prompt, output_type=output_type, images=images)

    @asynccontextmanager
    async def session(self, **options: Unpack[RunOptions]) -> AsyncIterator[Session]:
        """A conversation with the agent, which runs its tools and keeps its cache."""
        check_options(options, RunOptions)
        with reporting_os_errors():
            await self._load_host()
            chosen = self._session_options(options)
            opener = self._wiring.agent.open_session(assemble=self._assemble(options))
        saved = os.fspath(options.get("resume") or "")
        opening = partial(opener.resume, saved, chosen) if saved else partial(opener.new, chosen)
        retries = options.get("output_retries")
        setup = Setup(self._wiring, opener, chosen, OUTPUT_RETRIES if retries is None else retries)
        async with begun(opening, setup) as session:
            yield session

    async def _call(self, prompt: Conversation, options: CallOptions, emit: Emit | None) -> Reply:
        with reporting_os_errors():
            await self._load_host()
            return await call(self._wiring, self._extensions, prompt, options, emit)

    async def _load_host(self) -> None:
        if (profile := self._wiring.config.profile()) and profile.host:
            if self._host_loading is None:
                loading = self._wiring.hosts.load_host()(profile.host, self)
                self._host_loading = asyncio.ensure_future(loading)
            await asyncio.shield(self._host_loading)

    def _session_options(self, options: RunOptions) -> SessionOptions:
        tools = self._extensions.tools | as_tools(options.get("tools") or (), self._make_tool)
        built_in, coding = options.get("builtin_tools"), options.get("coding_agent", False)
        approve, profile = options.get("approve"), self._wiring.config.profile()
        return SessionOptions(
            model=options.get("model"),
            thinking=options.get("thinking"),
            tools=None if built_in is True else (*(built_in or ()), *tools),
            system_prompt=options.get("system"),
            system_prompt_mode="append" if coding else "replace",
            instructions=profile.instructions if profile else (),
            reads_project=coding,
            save=options.get("save", False),
            approver=self._approver(approve) if approve else None,
            extensions=replace(self._extensions, tools=tools),
        )

    def _assemble(self, options: RunOptions) -> AssembleSession:
        settings, launch = self._wiring.config.settings(), self._wiring.startup
        limits = Limits(
            options.get("max_turns") or settings.limits.max_turns,
            options.get("max_cost") or settings.limits.max_cost_usd,
        )
        mode = settings.permission.mode
        if mode in ("auto-edit", "full-auto") and launch.config is None and not launch.profile:
            mode = "default"  # What the user lets their terminal do, they did not let this program.
        assemble = self._wiring.agent.assemble(settings=replace(settings, limits=limits))
        assemble.policy = replace(assemble.policy, mode=options.get("permission_mode") or mode)
        return assemble

    def _approver(self, approve: Approve) -> Approver:
        async def ask(request: PermissionRequest) -> Decision:
            try:
                answer: Decision | bool = await self._wiring.hosts.run_in_thread()(approve, request)
            except Exception as error:
                self._warn(f"approve failed, so {request.tool_name} is denied: {error!r}")
                return "deny"
            if isinstance(answer, str) and answer in get_args(Decision):
                return answer
            return "allow" if answer is True else "deny"

        return ask
