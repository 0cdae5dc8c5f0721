"""The SDK's client: the config, keys and connections that its calls and sessions share."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar, Unpack, get_args, overload

from ama.application.bare_call import Emit
from ama.application.events import Decision, PermissionRequest
from ama.application.host import Host, as_tools
from ama.application.ports.resources import Approval, Approver
from ama.application.runtime import Runtime
from ama.application.session.options import Extensions, SessionOptions, SessionTarget
from ama.common.language import Language, choose_language, translate
from ama.common.libraries import load_lean_for_sdk
from ama.container import Container
from ama.container.language import language_settings
from ama.container.startup import StartupOptions, has_type
from ama.domain.conversation.stream import BlockEvent
from ama.domain.errors import reporting_os_errors
from ama.domain.notice import Notice
from ama.domain.phrase import phrase
from ama.domain.settings import Limits
from ama.sdk.call import call
from ama.sdk.options import (
    Approve,
    CallOptions,
    Checker,
    Conversation,
    Folder,
    Path,
    Pictures,
    RunOptions,
    Wanted,
)
from ama.sdk.results import Reply, Result
from ama.sdk.session import Session, SessionDeps, opened
from ama.sdk.stream import Stream

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
OUTPUT_RETRIES = 2
_HttpClient = Annotated[
    "httpx.AsyncClient", Wanted(phrase("an httpx.AsyncClient"), lambda c: hasattr(c, "aclose"))
]
_check = Checker(has_type)


class Client(Host):
    """Makes model calls and opens sessions, with the user's config and keys.

    It writes nothing and prints nothing unless asked.

    `config` stands in for config.json, and `env` for the process's environment. `http_client` is
    used as it is and left open. `language` is that of warnings and of `translate`. Tools and
    handlers added to the client serve later sessions.
    """

    def __init__(
        self,
        *,
        config: Mapping[str, Any] | None = None,
        http_client: _HttpClient | None = None,
        profile: Path | None = None,
        cwd: Folder | None = None,
        env: Mapping[str, str] | None = None,
        on_warning: Callable[[str], None] | None = None,
        language: Literal["auto", Language] | None = None,
    ) -> None:
        _check(
            Client.__init__,
            http_client=http_client,
            profile=profile,
            cwd=cwd,
            on_warning=on_warning,
            language=language,
        )
        self._asked_language = language
        warn = on_warning or StartupOptions.warn
        startup = StartupOptions(warn=lambda text: warn(self.translate(text)), config=config)
        startup = replace(
            startup,
            profile=os.fspath(profile) if profile else None,
            cwd=os.path.abspath(cwd or startup.cwd),
            environ=startup.environ if env is None else dict(env),
        )
        load_lean_for_sdk()
        with reporting_os_errors():
            self._container = Container(startup)
            self._container.shared.http_client.override(http_client)
            super().__init__(Extensions(), self._container.hosts.function_tool, startup.notify)
        self._host_loading: asyncio.Future[None] | None = None

    async def __aenter__(self) -> Self:
        with reporting_os_errors():
            self._container.config.settings()  # Reports a bad config before the first call does.
            await self._load_host()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        try:
            await self._extensions.finish()
        finally:
            await self._container.shared.http().aclose()

    def translate(self, message: str | BaseException) -> str:
        """One of ama's errors or messages, in the client's language. Other text stays as it is."""
        return translate(str(message), self._language)

    @cached_property
    def _language(self) -> Language:
        startup = self._container.startup
        settings = language_settings(startup.environ, startup.profile, startup.cwd, startup.config)
        return choose_language(startup.environ, self._asked_language, settings).language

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
        self, prompt: str, *, images: Pictures = (), **options: Unpack[RunOptions]
    ) -> Result[str]: ...
    @overload
    async def run(
        self,
        prompt: str,
        *,
        output_type: type[T],
        images: Pictures = (),
        **options: Unpack[RunOptions],
    ) -> Result[T]: ...
    async def run(
        self,
        prompt: str,
        *,
        output_type: Any = None,
        images: Pictures = (),
        **options: Unpack[RunOptions],
    ) -> Result[Any]:
        """One prompt in a session of its own."""
        async with self.session(**options) as session:
            return await session.prompt(prompt, output_type=output_type, images=images)

    @asynccontextmanager
    async def session(self, **options: Unpack[RunOptions]) -> AsyncIterator[Session]:
        """A conversation with the agent, which runs its tools and keeps its cache."""
        _check.options(RunOptions, options)
        with reporting_os_errors():
            await self._load_host()
            runtime = await self._open_runtime(options)
        retries = options.get("output_retries")
        deps = SessionDeps(
            answer_type=self._container.hosts.answer_type,
            output_retries=OUTPUT_RETRIES if retries is None else retries,
            warn=self._container.startup.warn,
            check=_check,
        )
        async with opened(runtime, deps) as session:
            yield session

    async def _call(self, prompt: Conversation, options: CallOptions, emit: Emit | None) -> Reply:
        _check.options(CallOptions, options)
        _check(Client.complete, prompt=prompt)
        with reporting_os_errors():
            await self._load_host()
            bare_call, editors = self._container.hosts.bare_call(), self._extensions.payload_editors
            return await call(bare_call, self._make_tool, editors, prompt, options, emit)

    async def _load_host(self) -> None:
        if host := self._container.config.profile().host:
            if self._host_loading is None:
                loading = self._container.hosts.load_host()(host, self)
                self._host_loading = asyncio.ensure_future(loading)
            await asyncio.shield(self._host_loading)

    def _session_options(self, options: RunOptions) -> SessionOptions:
        tools = self._extensions.tools | as_tools(options.get("tools") or (), self._make_tool)
        built_in, coding = options.get("builtin_tools"), options.get("coding_agent", False)
        approve, startup = options.get("approve"), self._container.startup
        entries = options.get("mcp_servers")
        servers = self._container.tools.mcp().servers_from(entries) if entries else ()
        named = (*tools, "mcp") if servers else tuple(tools)
        return SessionOptions(
            model=options.get("model"),
            thinking=options.get("thinking"),
            tools=None if built_in is True else (*(built_in or ()), *named),
            system_prompt=options.get("system"),
            system_prompt_mode="append" if coding else "replace",
            instructions=self._container.config.profile().instructions,
            reads_project=coding,
            save=options.get("save", False),
            approver=self._approver(approve) if approve else None,
            permission_mode=options.get("permission_mode"),
            inherits_autonomy=startup.config is not None or startup.profile is not None,
            mcp_servers=servers,
            extensions=replace(self._extensions, tools=tools),
        )

    async def _open_runtime(self, options: RunOptions) -> Runtime:
        agent, settings = self._container.agent, self._container.config.settings()
        limits = Limits(
            options.get("max_turns") or settings.limits.max_turns,
            options.get("max_cost") or settings.limits.max_cost_usd,
        )
        if tier := options.get("service_tier"):
            settings = replace(settings, request=replace(settings.request, service_tier=tier))
        chosen, saved = self._session_options(options), os.fspath(options.get("resume") or "")
        opener = agent.open_session(
            assemble=agent.assemble(settings=replace(settings, limits=limits))
        )
        target = SessionTarget("resume", saved) if saved else None
        return await Runtime.open(opener, self._container.tools.load_images(), chosen, target)

    def _approver(self, approve: Approve) -> Approver:
        async def ask(request: PermissionRequest) -> Decision | Approval:
            try:
                answer: Decision | Approval | bool = await self._container.hosts.run_in_thread()(
                    approve, request
                )
            except Exception as error:
                self._notify(
                    Notice("approver_failed", {"tool": request.tool_name, "error": repr(error)})
                )
                return "deny"
            if isinstance(answer, Approval) or (
                isinstance(answer, str) and answer in get_args(Decision)
            ):
                return answer
            return "allow" if answer is True else "deny"

        return ask
