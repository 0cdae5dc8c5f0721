from ama.cli import converse
from ama.domain.models.model import ThinkingLevel
from ama.domain.settings import PermissionMode


def test_the_flags_offer_every_thinking_level_and_permission_mode():
    assert (converse.Thinking, converse.Mode) == (ThinkingLevel, PermissionMode)
