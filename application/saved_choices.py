"""Choices that apply to the session at once, and are saved in the config for later ones."""

from collections.abc import Callable
from contextlib import closing
from typing import get_args

from ama.application.events import CacheMiss, Event
from ama.application.ports.config_editor import ConfigEditor
from ama.application.ports.tools import Sandbox
from ama.application.runtime import Runtime
from ama.application.session.session import Session
from ama.domain.cache.endpoint import WarmingFault
from ama.domain.cache.record import worth_announcing
from ama.domain.models.model import ModelRef
from ama.domain.notice import Notice
from ama.domain.settings import WarmingMode
from ama.domain.value import component, value

_LONGEST_WARMED_PAUSE_MS = 3_600_000


@value
class MakeDefaultModel:
    """Switches to a model and saves it as the default. One without a key changes nothing."""

    config: ConfigEditor

    def __call__(self, session: Session, model: ModelRef) -> None:
        session.set_model(model)
        self.config.set_default_model(model)


@component
class AutoWarmingOffer:
    """The one offer of `auto` warming, after a miss that it would have avoided."""

    runtime: Runtime
    config: ConfigEditor
    _has_cause: bool = False

    def watch(self, event: Event) -> None:
        if isinstance(event, CacheMiss) and self._was_avoidable():
            self._has_cause = True

    def take_if_due(self) -> bool:
        """Whether to ask now. Either answer saves `cache.warming`, so it is asked only once."""
        has_cause, self._has_cause = self._has_cause, False
        return (
            has_cause
            and self.runtime.session.state().preferences.warming == "streaming"
            and not self.config.has_warming()
        )

    def answer(self, *, agreed: bool) -> WarmingMode:
        mode: WarmingMode = "auto" if agreed else "streaming"
        self.config.set_warming(mode)
        if agreed:
            self.runtime.session.set_warming(mode)
        return mode

    def _was_avoidable(self) -> bool:
        model = self.runtime.session.model
        cache = self.runtime.session.state().cache
        if cache.last is None or (miss := cache.last.miss) is None or model.subscription:
            return False
        if cache.last.retention == "long":  # That is cheaper, and spends nothing in a pause.
            return False
        in_pause = miss.reason == "idle" and cache.last.after_pause
        can_warm = cache.expires_at is not None and cache.warming.reason not in get_args(
            WarmingFault
        )
        warmable = can_warm and miss.idle_ms < _LONGEST_WARMED_PAUSE_MS
        return in_pause and warmable and worth_announcing(miss)


@value
class AutoModeOffer:
    """The offer of the `auto` permission mode, which ends the first-run set-up."""

    session: Session
    config: ConfigEditor
    new_sandbox: Callable[[], Sandbox]

    def is_due(self) -> bool:
        """Not if the user or the project has chosen a mode."""
        is_default = self.session.state().policy.mode == "default"
        return is_default and not self.config.has_permission_mode()

    def sandbox_fault(self) -> Notice | None:
        with closing(self.new_sandbox()) as sandbox:
            return sandbox.fault()

    def accept(self) -> None:
        self.config.set_permission_mode("auto")
        self.session.set_permission_mode("auto")
