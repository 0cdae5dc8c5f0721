"""The current session, and the ways to replace it. Every face holds one of these."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import field, replace
from typing import Self

from ama.application.events import Listener, PermissionRequest
from ama.application.load_images import LoadImages
from ama.application.ports.resources import Approval, Approver
from ama.application.session.open_session import OpenSession
from ama.application.session.options import SessionOptions, SessionTarget
from ama.application.session.session import Session
from ama.domain.conversation.messages import Image
from ama.domain.value import component


@component
class Runtime:
    """One conversation in one folder. A process may hold several.

        async with await Runtime.open(opener, load_images, options) as runtime:
            runtime.subscribe(render)
            await runtime.begin()
            await runtime.session.prompt(Prompt("hi"))

    `new`, `resume` and `fork` replace `session`. Listeners and the user's preferences move to
    the new one. If it cannot be opened, the old one goes on.
    """

    session: Session
    _opener: OpenSession
    _load_images: LoadImages
    _options: SessionOptions
    _listeners: dict[Listener, bool] = field(default_factory=dict)
    """Each with whether it wants deltas."""
    _unsubscribe: dict[Listener, Callable[[], None]] = field(default_factory=dict)
    _switching: asyncio.Lock = field(default_factory=asyncio.Lock)
    _tool_sources: AsyncExitStack = field(default_factory=AsyncExitStack)
    """Open until the end: a fork still names the output files of the session that it copies."""

    @classmethod
    async def open(
        cls,
        opener: OpenSession,
        load_images: LoadImages,
        options: SessionOptions,
        target: SessionTarget | None = None,
    ) -> Self:
        """Open the first session: a new one, unless `target` names a saved one."""
        how, name = (target.how, target.name) if target else ("new", "")
        if target and target.is_whole_id:
            opener.require_whole_id(name)
        match how:
            case "new":
                session = await opener.new(options)
            case "latest":
                session = await opener.latest(options)
            case "resume":
                session = await opener.resume(name, options)
            case "named":
                session = await opener.named(name, options)
            case _:
                session = await opener.fork_saved(name, options)
        return cls(session, opener, load_images, options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def cwd(self) -> str:
        """The folder in which the tools work."""
        return self._opener.assemble.cwd

    def subscribe(self, listener: Listener, *, deltas: bool = True) -> Callable[[], None]:
        """Hear the events of this session and every later one. Returns how to unsubscribe."""
        self._listeners[listener] = deltas
        self._unsubscribe[listener] = self.session.subscribe(listener, deltas=deltas)

        def unsubscribe() -> None:
            if self._listeners.pop(listener, None) is not None:
                self._unsubscribe.pop(listener)()

        return unsubscribe

    async def begin(self) -> None:
        """Announce the first session and run its start hooks. Call it once, after subscribing."""
        for source in self.session.tool_sources:
            await self._tool_sources.enter_async_context(source)
        await self.session.begin()

    def set_approver(self, approver: Approver | None) -> None:
        """Choose who is asked for approvals from now on. With None, they are denied."""
        self._options = replace(self._options, approver=approver)
        self.session.set_approver(approver)

    def ask_person(self, ask: Callable[[PermissionRequest], Awaitable[Approval | None]]) -> None:
        """As `set_approver`. After a no the model goes on, but no answer at all ends the run."""

        async def approve(request: PermissionRequest) -> Approval:
            if (approval := await ask(request)) is None:
                await self.session.abort()
            return approval or Approval("deny")

        self.set_approver(approve)

    async def load_images(
        self, images: Sequence[str | os.PathLike[str] | bytes]
    ) -> tuple[Image, ...]:
        """Read files or bytes as images that the current model accepts."""
        self.session.require_model()
        return await self._load_images(images, self.session.model)

    async def new(self) -> None:
        """Go on in an empty session, on the same model."""
        await self._switch(lambda: self._opener.new(self._on_same_model(), reason="new"))

    async def resume(self, name: str) -> None:
        """Go on in a saved session, given by its path, its id or the start of its id."""
        if self.session.file and self.session.file == self._opener.saved.find(name, self.cwd):
            self.session.require_idle()
            self.session.announce("resume")
        else:
            await self._switch(lambda: self._opener.resume(name, self._options))

    async def fork(self, entry_id: str | None = None) -> None:
        """Go on in a copy of the session, up to and including that entry. None copies it all."""
        await self._switch(lambda: self._opener.fork(self.session, entry_id, self._on_same_model()))

    async def copy(self, entry_id: str | None = None) -> "Runtime":
        """As `fork`, but into a second runtime, not yet begun, which also keeps the approvals."""
        options = replace(self._on_same_model(), extensions=self._options.extensions.copy())
        session = await self._opener.fork(self.session, entry_id, options)
        session.adopt(self.session.state().preferences)
        return Runtime(session, self._opener, self._load_images, options)

    async def close(self) -> None:
        async with self._tool_sources:
            await self.session.close()

    def _on_same_model(self) -> SessionOptions:
        state = self.session.state()
        model = state.model.ref if state.model else None
        return replace(self._options, model=model, thinking=state.wanted_thinking)

    async def _switch(self, open_next: Callable[[], Awaitable[Session]]) -> None:
        async with self._switching:
            previous = self.session
            previous.require_idle()
            self.session = await open_next()
            # What was approved "for this session" ends with it.
            self.session.adopt(replace(previous.state().preferences, allow_rules=()))
            try:
                await previous.close()
            finally:
                for listener, deltas in self._listeners.items():
                    self.subscribe(listener, deltas=deltas)
            await self.begin()
