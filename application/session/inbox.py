from collections import deque
from dataclasses import replace
from typing import Literal

from ama.application.events import QueueUpdate
from ama.application.session.event_bus import EventBus
from ama.domain.conversation.messages import Content, Image, Text
from ama.domain.value import value

Queue = Literal["steer", "followUp"]
QueueMode = Literal["one-at-a-time", "all"]


@value
class Prompt:
    text: str
    images: tuple[Image, ...] = ()
    origin: str | None = None

    @property
    def content(self) -> Content:
        words: Content = (Text(self.text),) if self.text else ()
        return words + self.images


class Inbox:
    """What the user sent during a run. A steer goes in before the next request, a follow-up
    once the model is done."""

    def __init__(self, bus: EventBus) -> None:
        self._bus = bus
        self._queues: dict[Queue, deque[Prompt]] = {"steer": deque(), "followUp": deque()}
        self.modes: dict[Queue, QueueMode] = dict.fromkeys(self._queues, "one-at-a-time")
        self._taken: list[tuple[Queue, Prompt]] = []

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    @property
    def waiting(self) -> QueueUpdate:
        steering, follow_up = (tuple(p.text for p in queue) for queue in self._queues.values())
        return QueueUpdate(steering, follow_up)

    def put(self, queue: Queue, prompt: Prompt) -> None:
        self._queues[queue].append(replace(prompt, origin=queue))
        self._bus.emit(self.waiting)

    def take(self, queue: Queue, *, everything: bool = False) -> list[Prompt]:
        """Remove the next prompts. `put_back` returns them, unless `done_with` came first."""
        waiting = self._queues[queue]
        count = len(waiting) if everything or self.modes[queue] == "all" else min(1, len(waiting))
        taken = [waiting.popleft() for _ in range(count)]
        self._taken += ((queue, prompt) for prompt in taken)
        if taken:
            self._bus.emit(self.waiting)
        return taken

    def done_with(self, prompt: Prompt) -> None:
        self._taken = [each for each in self._taken if each[1] is not prompt]

    def put_back(self) -> None:
        """Return the prompts that were taken, but neither delivered nor refused."""
        taken, self._taken = self._taken, []
        for queue, prompt in reversed(taken):
            self._queues[queue].appendleft(prompt)
        if taken:
            self._bus.emit(self.waiting)

    def clear(self) -> QueueUpdate:
        """Returns what was removed."""
        removed = self.waiting
        for queue in self._queues.values():
            queue.clear()
        self._bus.emit(self.waiting)
        return removed
