"""Starting, resuming and forking sessions."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from ama.application.events import StartReason
from ama.application.ports.sessions import SessionLog, SessionStore, StoredSession
from ama.application.session.assemble import AssembleSession, SessionSpec
from ama.application.session.options import SessionOptions
from ama.application.session.session import NO_MODEL, Session
from ama.domain.conversation.entries import (
    ModelChange,
    SessionHeader,
    SessionTree,
    ThinkingLevelChange,
)
from ama.domain.errors import ModelError, SessionError
from ama.domain.models.model import Model, ModelRef
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import phrase
from ama.domain.value import component

_MAX_ANCESTORS = 8


@component
class OpenSession:
    """Opens sessions to subscribe to and `begin`, and in the end to `close`."""

    assemble: AssembleSession
    saved: SessionStore
    unsaved: SessionStore
    default_model: Callable[[], Awaitable[Model]]
    notify: Notify

    async def new(
        self,
        options: SessionOptions,
        session_id: str | None = None,
        reason: StartReason = "startup",
    ) -> Session:
        header = replace(self.assemble.new_header(session_id), one_shot=options.is_one_shot)
        log = self._store(options).create(header, reserve_id=session_id is not None)
        return await self._open(log, StoredSession(header, (), None), options, reason)

    async def resume(self, name: str, options: SessionOptions) -> Session:
        """By path, id, or the start of an id."""
        path = self._path_of(name)
        if options.save:
            log, stored = self.saved.open(path)
        else:
            stored = self.saved.read(path)
            log = self.unsaved.create(stored.header)
        return await self._open(log, stored, options, "resume")

    async def latest(self, options: SessionOptions) -> Session:
        if path := self.saved.latest(self.assemble.cwd):
            return await self.resume(path, options)
        raise SessionError(phrase("This folder has no saved session. Leave out -c to start one."))

    async def named(self, session_id: str, options: SessionOptions) -> Session:
        """The session with this id, which is created if need be."""
        path = self.saved.find(session_id, self.assemble.cwd, exact=True)
        return await (self.resume(path, options) if path else self.new(options, session_id))

    async def fork_saved(self, name: str, options: SessionOptions) -> Session:
        path = self._path_of(name)
        stored = self.saved.read(path)
        return await self._fork(SessionTree(stored.entries), stored.leaf_id, path, options)

    async def fork(self, source: Session, entry_id: str | None, options: SessionOptions) -> Session:
        """A copy up to and including that entry; None is the leaf."""
        source.require_idle()
        history = source.state().history
        tree = SessionTree(history.by_id.values())
        leaf_id = history.leaf_id if entry_id is None else tree.get(entry_id).id
        return await self._fork(tree, leaf_id, source.file, options, source.cache_key)

    def require_whole_id(self, name: str) -> None:
        if (header := self.saved.header(self._path_of(name))) and header.id != name:
            raise SessionError(phrase("There is no session '{id}'. Give the whole id.", id=name))

    async def require_key(self, options: SessionOptions) -> None:
        """Raise if a new session would have no model, or no key for it."""
        self.assemble.call_model.credentials.require(await self._model(options, None))

    async def _fork(
        self,
        tree: SessionTree,
        leaf_id: str | None,
        parent: str | None,
        options: SessionOptions,
        cache_key: str | None = None,
    ) -> Session:
        header = self.assemble.new_header(parent=parent)
        log, entries = self._store(options).create(header), tree.path_to(leaf_id)
        for entry in entries:
            log.append(entry)
        stored = StoredSession(header, entries, leaf_id)
        session = await self._open(log, stored, options, "fork", cache_key)
        if entries:
            log.save()
        return session

    async def _open(
        self,
        log: SessionLog,
        stored: StoredSession,
        options: SessionOptions,
        reason: StartReason,
        cache_key: str | None = None,
    ) -> Session:
        items = [entry.item for entry in SessionTree(stored.entries, stored.leaf_id).branch()]
        models = [item for item in items if isinstance(item, ModelChange)]
        levels = [item.thinking_level for item in items if isinstance(item, ThinkingLevelChange)]
        try:
            spec = SessionSpec(
                store=self._store(options),
                log=log,
                stored=stored,
                reason=reason,
                model=await self._model(options, models[-1] if models else None),
                thinking=options.thinking or [self.assemble.settings.thinking_level, *levels][-1],
                cache_key=cache_key or self._root_of(stored.header).id,
                options=options,
            )
            session = self.assemble(spec)
            if options.saves_at_once:
                log.save()
            return session
        except BaseException:
            log.close()
            raise

    async def _model(self, options: SessionOptions, last: ModelChange | None) -> Model:
        if options.model is not None:
            return self.assemble.resolve(options.model)
        if last is None:
            return await self._default(options)
        try:
            return self.assemble.resolve(ModelRef(last.provider, last.model_id, last.channel))
        except ModelError as error:
            # A key that happens to be in the environment is no reason to send a history there.
            if self.assemble.settings.default_model is None:
                message = phrase(
                    "The session's model is gone: {error} Name another with --model.",
                    error=error.message,
                )
                raise ModelError(message, code=error.code) from None
            model = await self._default(options)
            self.notify(Notice("model_gone", {"model": str(model.ref), "error": error.message}))
            return model

    async def _default(self, options: SessionOptions) -> Model:
        try:
            return await self.default_model()
        except ModelError as error:
            if error.code == "no_model" and options.may_lack_model:
                return NO_MODEL
            raise

    def _root_of(self, header: SessionHeader) -> SessionHeader:
        """A fork keeps its ancestor's cache key, which routes it to the same cache."""
        for _ in range(_MAX_ANCESTORS):
            parent = self.saved.header(header.parent_session) if header.parent_session else None
            if parent is None:
                break
            header = parent
        return header

    def _store(self, options: SessionOptions) -> SessionStore:
        return self.saved if options.save else self.unsaved

    def _path_of(self, name: str) -> str:
        if path := self.saved.find(name, self.assemble.cwd):
            return path
        raise SessionError(
            phrase("There is no session '{name}'. See `ama sessions list --all`.", name=name)
        )
