from dataclasses import dataclass

from ama.application.agent.authorize import Permissions
from ama.application.agent.branch import Branches
from ama.application.agent.budget import Budget
from ama.application.agent.bus import EventBus
from ama.application.agent.choose_model import ModelChoice
from ama.application.agent.compact import Compactor
from ama.application.agent.inbox import Inbox
from ama.application.agent.options import SessionOptions
from ama.application.agent.run_hooks import Hooks
from ama.application.agent.run_prompt import RunPrompt
from ama.application.agent.run_shell import RunShell
from ama.application.agent.run_turn import RunTurn
from ama.application.agent.toolbox import Toolbox
from ama.application.agent.transcript import Transcript
from ama.application.agent.undo import UndoTurn
from ama.application.cache.keeper import CacheKeeper
from ama.application.events import (
    StartReason,
)


@dataclass(eq=False, repr=False)
class SessionParts:
    """The objects that do one session's work. Only the application sees them."""

    transcript: Transcript
    bus: EventBus
    choice: ModelChoice
    permissions: Permissions
    toolbox: Toolbox
    inbox: Inbox
    cache: CacheKeeper
    compactor: Compactor
    budget: Budget
    turn: RunTurn
    run_prompt: RunPrompt
    branches: Branches
    undo_turn: UndoTurn
    shell: RunShell
    hooks: Hooks
    options: SessionOptions
    start_reason: StartReason
