from collections.abc import Callable
from dataclasses import field

from ama.application.ports.resources import ResourceFiles, TrustStore
from ama.application.ports.system import Clock, now_ms
from ama.domain.notice import Notice, Notify
from ama.domain.value import component


@component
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
    has_mcp_file: Callable[[], bool]
    _warned: set[str] = field(default_factory=set)

    @property
    def needs_answer(self) -> bool:
        if self.has_mcp_file() and self._decision(for_mcp=True) is None:
            return True
        return self.files.project_has_any() and self._decision() is None

    def answer(self, trusted: bool) -> None:
        self.store().save(self.cwd, trusted, now_ms(self.clock), with_mcp=self.has_mcp_file())

    def __call__(self) -> bool:
        if not self.files.project_has_any():
            return False
        return self._is_yes(self._decision(), Notice("project_untrusted"))

    def allows_mcp(self) -> bool:
        if not self.has_mcp_file():
            return False
        return self._is_yes(self._decision(for_mcp=True), Notice("mcp_untrusted"))

    def _is_yes(self, decision: bool | None, if_unasked: Notice) -> bool:
        if decision is None and if_unasked.code not in self._warned:
            self._warned.add(if_unasked.code)
            self.notify(if_unasked)
        return bool(decision)

    def _decision(self, *, for_mcp: bool = False) -> bool | None:
        if self.given is not None:
            return self.given
        return self.store().decision(self.cwd, for_mcp=for_mcp)
