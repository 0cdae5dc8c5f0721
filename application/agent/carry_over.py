"""What the user has set in one session, for the session that follows or forks it."""

from dataclasses import replace

from ama.application.agent.options import SessionOptions
from ama.application.agent.session import Session


def on_same_model(options: SessionOptions, source: Session) -> SessionOptions:
    return replace(options, model=source.model.ref, thinking=source.choice.wanted_thinking)


def carry_over(source: Session, successor: Session, *, with_approvals: bool = False) -> None:
    """Call it before the successor begins. Approvals "for this session" stay behind by default."""
    successor.permissions.take_after(source.permissions, with_approvals=with_approvals)
    successor.toolbox.take_after(source.toolbox)
    successor.inbox.modes = dict(source.inbox.modes)
    successor.compactor.enabled = source.compactor.enabled
    successor.set_auto_retry(source.turn.retry.enabled)
