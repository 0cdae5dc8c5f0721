from typing import TYPE_CHECKING

from ama.application.budget import Budget
from ama.application.cache.compactor import Compactor
from ama.application.cache.keeper import CacheKeeper
from ama.application.events import StartReason
from ama.application.loop.briefing import Briefing
from ama.application.loop.model_choice import ModelChoice
from ama.application.loop.run_prompt import RunPrompt
from ama.application.loop.run_turn import RunTurn
from ama.application.ports.tools import Jobs
from ama.application.session.branches import Branches
from ama.application.session.event_bus import EventBus
from ama.application.session.inbox import Inbox
from ama.application.session.options import SessionOptions
from ama.application.session.run_shell import RunShell
from ama.application.session.transcript import Transcript
from ama.application.session.undo import UndoTurn
from ama.application.tools.hooks import Hooks
from ama.application.tools.permissions import Permissions
from ama.application.tools.toolbox import Toolbox
from ama.domain.value import component

if TYPE_CHECKING:
    from ama.application.mcp.source import McpTools


@component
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
    briefing: Briefing
    jobs: Jobs
    mcp: "McpTools | None"
    hooks: Hooks
    options: SessionOptions
    start_reason: StartReason
