"""One session's entries: saved, counted, announced, and projected for the model."""

import random
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, TypeVar

from ama.application.events import EntryAppended, MessageEnd, MessageStart
from ama.application.ports.sessions import SessionLog, StoredSession
from ama.application.ports.system import Clock, now_ms
from ama.application.session.event_bus import EventBus
from ama.domain.conversation.context import Context, needs_new_context
from ama.domain.conversation.entries import (
    Custom,
    CustomMessage,
    Entry,
    Item,
    SessionInfo,
    SessionTree,
)
from ama.domain.conversation.messages import Message, Text
from ama.domain.conversation.tally import Tally, predates_fork

T = TypeVar("T")


class Transcript:
    def __init__(
        self,
        log: SessionLog,
        stored: StoredSession,
        clock: Clock,
        bus: EventBus,
        *,
        is_new_fork: bool,
    ) -> None:
        self.log = log
        self.header = stored.header
        self.tree = SessionTree(stored.entries, stored.leaf_id)
        self.tally = Tally()
        self.name: str | None = None
        for entry in stored.entries:
            self._count(entry.item, inherited=is_new_fork or predates_fork(entry, self.header))
        self._clock = clock
        self._bus = bus
        self._context: Context | None = None
        self._latest = self._latest_by_kind()

    @property
    def context(self) -> Context:
        if self._context is None:
            self._context = Context(self.tree.branch())
        return self._context

    def now_ms(self) -> int:
        return now_ms(self._clock)

    def append(self, item: Item) -> Entry:
        return self.append_all([item])[0]

    def append_all(self, items: Iterable[Item]) -> list[Entry]:
        """Announced only once all are in, so that the context is rebuilt once."""
        entries = [self._add(item) for item in items]
        # Written last: what a full disk refuses was still paid for, and goes with the next write.
        with ExitStack() as writes:
            for entry in reversed(entries):
                writes.callback(self.log.append, entry)
        for entry in entries:
            self._bus.emit(EntryAppended(entry))
        return entries

    def say(self, message: Message) -> Entry:
        """Append a message that did not stream."""
        self._bus.emit(MessageStart(message))
        entry = self.append(message)
        self._bus.emit(MessageEnd(message))
        return entry

    def tell_model(self, custom_type: str, text: str | None) -> None:
        """A note that only the model reads. It is appended, so the prefix holds."""
        if text:
            self.append(CustomMessage(custom_type, (Text(text),)))

    def move_to(self, entry_id: str | None) -> None:
        self.log.move_leaf(entry_id, self.now_ms())
        self.tree.leaf_id = entry_id
        self._context, self._latest = None, self._latest_by_kind()

    def latest(self, kind: type[T]) -> T | None:
        """The branch's last item of this kind."""
        item = self._latest.get(kind)
        return item if isinstance(item, kind) else None

    def custom_data(self, custom_type: str) -> list[Any]:
        """What the branch holds under this type, oldest first."""
        items = (entry.item for entry in self.tree.branch())
        return [i.data for i in items if isinstance(i, Custom) and i.custom_type == custom_type]

    def _add(self, item: Item) -> Entry:
        entry = Entry(self._unused_id(), self.tree.leaf_id, self.now_ms(), item)
        self.tree.add(entry)
        self._count(item)
        self._latest[type(item)] = item
        if needs_new_context(item):
            self._context = None
        elif self._context:
            self._context.add(entry)
        return entry

    def _count(self, item: Item, *, inherited: bool = False) -> None:
        self.tally.add(item, inherited=inherited)
        if isinstance(item, SessionInfo):
            self.name = item.name

    def _latest_by_kind(self) -> dict[type, Item]:
        return {type(entry.item): entry.item for entry in self.tree.branch()}

    def _unused_id(self) -> str:
        while (entry_id := random.randbytes(4).hex()) in self.tree.by_id:
            pass
        return entry_id
