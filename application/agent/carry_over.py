"""What the user has set in one session, for the session that follows or forks it."""

from dataclasses import replace

from ama.application.agent.options import SessionOptions
from ama.application.agent.session import Session


def on_same_model(options: SessionOptions, source: Session) -> SessionOptions:
    return replace(options, model=source.model.ref, thinking=source.choice.wanted_thinking)


def carry_over(source: Session, successor: Session, *, with_approvals: bool = False) -> None:
    """Call it before the successor begins. Approvals "for this session" stay behind by default."""
    preferences = source.state().preferences
    successor.adopt(preferences if with_approvals else replace(preferences, allow_rules=()))
