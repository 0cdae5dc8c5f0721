import asyncio
from collections.abc import Awaitable, Mapping

from ama.application.events import PermissionRequest
from ama.application.ports.resources import Approval
from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase

_DEFAULT_TIMEOUT_MS = 600_000
_MAX_EARLY_ANSWERS = 256
_MAX_DIGITS = 15


def approval_timeout_ms(environ: Mapping[str, str]) -> int:
    text = environ.get("AMA_APPROVAL_TIMEOUT_MS", "").strip()
    if text and not (text.isdecimal() and len(text) <= _MAX_DIGITS):
        raise ConfigError(
            phrase("AMA_APPROVAL_TIMEOUT_MS should be whole milliseconds, or 0 for no limit.")
        )
    return int(text) if text else _DEFAULT_TIMEOUT_MS


class Approvals:
    """Pairs each question with the host's answer, whichever of them comes first."""

    def __init__(self) -> None:
        self._asked: dict[str, asyncio.Future[Approval]] = {}
        self._early: dict[str, Approval] = {}

    def ask(self, request: PermissionRequest) -> Awaitable[Approval]:
        answer = self._asked[request.request_id] = asyncio.get_running_loop().create_future()
        if early := self._early.pop(request.request_id, None):
            answer.set_result(early)
        return answer

    def answer(self, request_id: str, approval: Approval) -> bool:
        """Returns whether the question was open. An early answer is kept, a late one dropped."""
        if asked := self._asked.get(request_id):
            if is_open := not asked.done():
                asked.set_result(approval)
            return is_open
        if len(self._early) < _MAX_EARLY_ANSWERS:
            self._early[request_id] = approval
        return False

    def deny_open(self) -> None:
        for request_id in self._asked:
            self.answer(request_id, Approval("deny"))

    def forget_early(self) -> None:
        self._early.clear()
