"""The offer of the `auto` permission mode, which ends the first-run set-up."""

from collections.abc import Callable
from contextlib import closing

from ama.application.ports.config_editor import ConfigEditor
from ama.application.ports.tools import Sandbox
from ama.application.session.session import Session
from ama.domain.notice import Notice
from ama.domain.value import value


@value
class AutoModeOffer:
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
