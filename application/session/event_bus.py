from collections.abc import Callable

from ama.application.events import Event, Listener, MessageUpdate, Notification
from ama.domain.notice import Level, Notice, Wording


class EventBus:
    """Passes a session's events to its listeners."""

    def __init__(self, word: Wording) -> None:
        self.word = word
        self._listeners: dict[Listener, bool] = {}
        self._faulty: set[Listener] = set()

    def subscribe(self, listener: Listener, *, deltas: bool = True) -> Callable[[], None]:
        """Returns how to unsubscribe. While no listener wants deltas, none are made."""
        # Replaced, never changed: a listener may subscribe while an event is going round.
        self._listeners = {**self._listeners, listener: deltas}

        def unsubscribe() -> None:
            self._listeners = {each: d for each, d in self._listeners.items() if each != listener}

        return unsubscribe

    @property
    def wants_deltas(self) -> bool:
        return any(self._listeners.values())

    def emit(self, event: Event) -> None:
        for_all = type(event) is not MessageUpdate
        for listener, deltas in self._listeners.items():
            try:
                if deltas or for_all:
                    listener(event)
            except Exception as error:  # A host's bug must not end the session.
                if listener not in self._faulty:
                    self._faulty.add(listener)
                    self.notify(
                        Notice("listener_failed", {"event": event.type, "error": repr(error)})
                    )

    def notify(self, notice: Notice, level: Level = "warn") -> None:
        self.emit(Notification(level, self.word(notice), notice.code, notice.fields))
