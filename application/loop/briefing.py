"""What changed outside the conversation: the date, the mode, or a background job that ended.

The model hears of it in notes that are appended to the history, so the cached prefix holds.
"""

from ama.application.loop.guidance import Guidance
from ama.application.ports.system import Machine
from ama.application.ports.tools import Jobs, JobState
from ama.application.session.transcript import Transcript
from ama.application.tools.permissions import Permissions
from ama.domain.conversation.context import Context
from ama.domain.conversation.entries import CustomMessage
from ama.domain.conversation.messages import AssistantMessage, text_of
from ama.domain.text import one_line
from ama.domain.value import component

PLAN_APPROVED = "The plan is approved. Carry it out."
_PLAN_ON, _PLAN_OFF = "ama.plan_mode_on", "ama.plan_mode_off"
_SITUATION = "ama.situation"
_MODES = {
    "default": "the user approves each change, and most commands",
    "auto-edit": "edits run at once, and the user approves most commands",
    "auto": "edits run at once, and commands run in a sandbox, whose $TMPDIR (/tmp on Linux) "
    "only they see",
    "full-auto": "nearly everything runs unasked, so take care",
    "allowlist": "only calls that a rule allows run, and nobody is asked",
}
_READ_ONLY = "Plan mode is on: you may only look, and a call that could change anything is denied."
_END_WITH_PLAN = (
    "Study the task, then end with a plan as your reply: the steps, the files that they change, "
    "and how you will check the result. The user then approves it or asks for changes."
)


@component
class Briefing:
    transcript: Transcript
    permissions: Permissions
    jobs: Jobs
    guidance: Guidance
    machine: Machine | None
    """None if the session is no coding agent, and so has only its owner's prompt."""
    is_subtask: bool

    def __call__(self) -> None:
        """Call it before each request."""
        self.guidance.tell_of_folders()
        self._tell_date_and_mode()
        self._tell_of_plan_mode()
        if not self.is_subtask:
            self.transcript.tell_model("ama.job", "\n".join(map(_ending, self.jobs.take_ended())))

    def after_summary(self, room_tokens: int | None) -> None:
        """Tell again what the model must still know."""
        self.guidance.restore_skills(room_tokens)
        self._tell_date_and_mode()
        self._tell_of_plan_mode()

    def _tell_date_and_mode(self) -> None:
        if self.machine is None:
            return
        mode = self.permissions.policy.mode
        meaning = f" ({_MODES[mode]})" if mode in _MODES else ""
        note = f"<context>Date: {self.machine.today()}. Mode: {mode}{meaning}.</context>"
        told = _latest_note(self.transcript.context, _SITUATION)
        if told is None or text_of(told.content) != note:
            self.transcript.tell_model(_SITUATION, note)

    def _tell_of_plan_mode(self) -> None:
        is_planning = self.permissions.policy.mode == "plan"
        # Read from the context, as an undo, a summary or a resume can change what the model knows.
        was_told = _knows_of_plan_mode(self.transcript.context)
        if is_planning and not was_told:
            note = _READ_ONLY if self.is_subtask else f"{_READ_ONLY} {_END_WITH_PLAN}"
            self.transcript.tell_model(_PLAN_ON, note)
        elif was_told and not is_planning:
            self.transcript.tell_model(_PLAN_OFF, "Plan mode is off: you may make changes.")

    def plan(self) -> str | None:
        """The reply that ended the latest run, if that was in plan mode and the mode still is."""
        context = self.transcript.context
        if self.permissions.policy.mode != "plan" or not _knows_of_plan_mode(context):
            return None
        newest_first = reversed(context.visible)
        said = (s.message for s in newest_first if not isinstance(s.entry.item, CustomMessage))
        match next(said, None):
            case AssistantMessage(stop_reason="stop") as reply if not reply.tool_calls:
                return reply.text.strip() or None
        return None


def _latest_note(context: Context, *types: str) -> CustomMessage | None:
    return next((note for note in reversed(context.notes) if note.custom_type in types), None)


def _knows_of_plan_mode(context: Context) -> bool:
    told = _latest_note(context, _PLAN_ON, _PLAN_OFF)
    return told is not None and told.custom_type == _PLAN_ON


def _ending(job: JobState) -> str:
    how = "was stopped by the user" if job.status == "stopped" else f"exited with {job.exit_code}"
    return f"Job {job.id} (`{one_line(job.command)[:200]}`) {how}. Its output can still be read."
