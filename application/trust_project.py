from collections.abc import Callable
from dataclasses import dataclass

from ama.application.ports.clock import Clock, now_ms
from ama.application.ports.extras import ResourceFiles, TrustStore
from ama.domain.notice import Notice, Notify


@dataclass(eq=False, repr=False)
class ProjectTrust:
    """Whether the project's own hooks, skills and prompts may load. Unasked, they may not."""

    cwd: str
    given: bool | None
    """By a flag or a profile."""
    store: Callable[[], TrustStore]
    """Opened only for a project that has something to trust."""
    files: ResourceFiles
    clock: Clock
    notify: Notify
    _warned: bool = False

    @property
    def needs_answer(self) -> bool:
        return self.files.project_has_any() and self._decision() is None

    def answer(self, trusted: bool) -> None:
        self.given = trusted
        self.store().save(self.cwd, trusted, now_ms(self.clock))

    def __call__(self) -> bool:
        if not self.files.project_has_any():
            return False
        decision = self._decision()
        if decision is None and not self._warned:
            self._warned = True
            self.notify(Notice("project_untrusted"))
        return bool(decision)

    def _decision(self) -> bool | None:
        return self.store().decision(self.cwd) if self.given is None else self.given
