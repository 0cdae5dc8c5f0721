"""The agent's loop: reply, run its tools, and go on until the model is done."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ama.application.budget import Budget, CostLimitReached
from ama.application.cache.keeper import CacheKeeper
from ama.application.events import AgentEnd, BeforeAgentStart, LimitReached, Milestone, TurnEnd
from ama.application.loop.briefing import Briefing
from ama.application.loop.model_choice import ModelChoice
from ama.application.loop.run_tools import DeniedTool, RunTools
from ama.application.loop.run_turn import RunTurn
from ama.application.session.event_bus import EventBus
from ama.application.session.inbox import Inbox, Prompt, Queue
from ama.application.session.transcript import Transcript
from ama.application.tools.hooks import Hooks
from ama.domain.conversation.messages import AssistantMessage, StopReason, UserMessage
from ama.domain.conversation.progress import (
    REPEATS_TO_STOP,
    REPEATS_TO_WARN,
    Repeats,
    Stall,
    stall_in,
)
from ama.domain.conversation.size import text_tokens
from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed
from ama.domain.notice import Notice
from ama.domain.phrase import phrase, translatable
from ama.domain.secrets import Secrets
from ama.domain.text import well_formed
from ama.domain.units import tokens
from ama.domain.value import component, value

_MAX_CUT_OFF_IN_A_ROW = 3
_MAX_STOP_HOOK_ROUNDS = 5
_MAX_STALLS_IN_A_ROW = 3
_MAX_PAUSES_IN_A_ROW = 8
_STALL_NOTES: dict[Stall, str] = {
    "empty": "Your last reply was empty. Go on with the task, or say what you did.",
    "call_as_text": "Your tool call came as plain text, so it did not run. Make a real tool call.",
}
_STALLED: dict[Stall, str] = translatable(
    {
        "empty": "The model's reply was empty, {count} times in a row. Prompt again, or choose "
        "another model.",
        "call_as_text": "The model wrote a tool call as text, {count} times in a row. Switch on "
        "the server's tool-call parser, or choose another model.",
    }
)
_REPEAT_NOTE = (
    f"You have made the same call {REPEATS_TO_WARN} times with the same result. "
    "Try something else, or say what is in your way."
)
_UNFINISHED = {
    "length": phrase(
        "The reply hit its token limit. Ask the model to go on, or raise its maxTokens."
    ),
    "refusal": phrase("The model refused, or a content filter stopped it. Reword the prompt."),
}


@value
class RunResult:
    """How a run ended."""

    stop_reason: StopReason
    text: str = ""
    """The text of the last reply."""
    error: AmaError | None = None
    """Set whenever the reply failed or is incomplete."""
    limit: LimitReached | None = None
    denied: tuple[DeniedTool, ...] = ()


@value
class _Accepted:
    """A prompt that the hooks let through."""

    prompt: Prompt
    text: str
    """Expanded, masked, and as the hooks left it."""
    hook_context: str | None


@component
class RunPrompt:
    transcript: Transcript
    run_turn: RunTurn
    run_tools: RunTools
    choice: ModelChoice
    cache: CacheKeeper
    inbox: Inbox
    budget: Budget
    hooks: Hooks
    secrets: Secrets
    bus: EventBus
    describe: Callable[[], Mapping[str, str]]
    briefing: Briefing
    start_context: str | None = None
    """Context from the start-up hooks, which is sent with the first prompt."""
    _sections: Mapping[str, str] | None = None
    _turns: int = 0

    async def __call__(self, prompts: Sequence[Prompt]) -> RunResult:
        """Run the prompts, then what is queued. A failure or an abort is in the result."""
        self._turns = 0
        denials_before = len(self.run_tools.denied)
        try:
            with self.cache.running():
                result = await self._run_all(prompts)
        except asyncio.CancelledError:
            result = RunResult("aborted")
            self.bus.emit(AgentEnd("aborted"))
            self._note_abort()
        except AmaError as error:
            result = RunResult("error", error=error)
            self.bus.emit(AgentEnd("error"))
        finally:
            self.inbox.put_back()
        if result.error:
            self.bus.notify(
                Notice("run_failed", {"error": str(result.error), "cause": result.error.code}),
                "error",
            )
        self.bus.emit(Milestone("agent_before_settle"))
        return replace(result, denied=tuple(self.run_tools.denied[denials_before:]))

    async def _run_all(self, prompts: Sequence[Prompt]) -> RunResult:
        self.choice.go_back_if_due()
        await self._require_key()
        await self.choice.ask_server(load=True)
        result, accepted = RunResult("stop"), await self._accept_all(prompts)
        while accepted := accepted or await self._queued("steer", "followUp"):
            result, accepted = await self._run(accepted), []
            self.bus.emit(AgentEnd(result.stop_reason))
            if result.error or result.limit:
                break
        return result

    async def _require_key(self) -> None:
        """Raise if the model has no key, before anything is saved."""
        try:
            await self.choice.credentials.for_model(self.choice.model)
        except CallFailed:
            return  # A passing fault; the turn retries it in view.

    async def _run(self, accepted: list[_Accepted]) -> RunResult:
        self._sections = self.describe()
        self.choice.record()
        if not self.transcript.context.instructions.opened:
            self._amend_instructions()
        self.bus.emit(BeforeAgentStart(accepted[0].text))
        self.bus.emit(Milestone("agent_start"))
        result = RunResult("stop")
        cut_off = stalls = pauses = stop_hook_rounds = 0
        while not (limit := self.budget.reached(self._turns)):
            try:
                reply = await self._turn(accepted)
            except CostLimitReached:
                continue  # The loop's condition now ends the run.
            result = _result_of(reply)
            cut_off = cut_off + 1 if reply.stop_reason == "length" else 0
            is_final = reply.stop_reason == "refusal" or cut_off >= _MAX_CUT_OFF_IN_A_ROW
            if is_final or self.run_tools.ended_run:
                return result
            accepted = await self._queued("steer")
            if accepted or reply.tool_calls:
                stalls = pauses = 0
                if not accepted and (limit := self._check_repeats()):
                    break
            elif reply.raw_stop_reason == "pause_turn":
                pauses += 1
                if pauses >= _MAX_PAUSES_IN_A_ROW:
                    raise AmaError(
                        phrase(
                            "The server paused the model's reply {pauses} times in a row. Prompt "
                            "again to go on, or choose another model.",
                            pauses=pauses,
                        ),
                        code="reply_paused",
                    )
            elif result.error:
                return result
            elif stall := stall_in(reply, self.run_tools.toolbox.active):
                stalls += 1
                self._ask_again(stall, stalls)
            else:
                stalls, stop_hook_rounds = 0, stop_hook_rounds + 1
                if not await self._stop_hook_objects(stop_hook_rounds):
                    return result
        self.bus.emit(limit)
        return replace(result, limit=limit)

    def _check_repeats(self) -> LimitReached | None:
        count = self.run_tools.repeats.end_step()
        if count == REPEATS_TO_WARN:
            self.transcript.tell_model("ama.reminder", _REPEAT_NOTE)
        return LimitReached("repeats", count, REPEATS_TO_STOP) if count >= REPEATS_TO_STOP else None

    def _ask_again(self, stall: Stall, in_a_row: int) -> None:
        if in_a_row >= _MAX_STALLS_IN_A_ROW:
            raise AmaError(phrase(_STALLED[stall], count=in_a_row), code=f"reply_{stall}")
        self.bus.notify(Notice("reply_empty") if stall == "empty" else Notice("reply_call_as_text"))
        self.transcript.tell_model("ama.reminder", _STALL_NOTES[stall])

    async def _turn(self, accepted: list[_Accepted]) -> AssistantMessage:
        self._turns += 1
        self.bus.emit(Milestone("turn_start"))
        self.briefing()
        for each in accepted:
            self._deliver(each)
        self._amend_instructions()
        reply = await self.run_turn()
        room = self.run_turn.compactor.room_for_results
        self.bus.emit(TurnEnd(reply, await self.run_tools(reply, self.choice.model, room)))
        return reply

    def _deliver(self, accepted: _Accepted) -> None:
        prompt, hook_context = accepted.prompt, accepted.hook_context
        content = replace(prompt, text=accepted.text).content
        self.inbox.done_with(prompt)
        self.run_tools.repeats = Repeats()
        self.transcript.say(UserMessage(content, prompt.origin, self.transcript.now_ms()))
        context, self.start_context = filter(None, (self.start_context, hook_context)), None
        self.transcript.tell_model("ama.hook_context", "\n\n".join(context))

    async def _queued(self, *queues: Queue) -> list[_Accepted]:
        """The next accepted prompts, from the first of these queues that holds any."""
        while taken := next(filter(None, map(self.inbox.take, queues)), None):
            if accepted := await self._accept_all(taken):
                return accepted
        return []

    async def _accept_all(self, prompts: Sequence[Prompt]) -> list[_Accepted]:
        """The prompts that may be sent. A refused one is dropped if queued, and else raises."""
        accepted = []
        for prompt in prompts:
            try:
                accepted.append(await self._accept(prompt))
            except AmaError as refused:
                if prompt.origin not in self.inbox.modes:
                    raise
                self.inbox.done_with(prompt)
                self.bus.notify(Notice("prompt_refused", {"error": str(refused)}))
        return accepted

    async def _accept(self, prompt: Prompt) -> _Accepted:
        text = self.secrets.mask(well_formed(self.hooks.resources.expand(prompt.text)))
        answer = await self.hooks("UserPromptSubmit", {"prompt": text})
        if answer.decision == "deny":
            raise AmaError(
                answer.reason or phrase("A hook refused the prompt."), code="blocked_by_hook"
            )
        text, model = answer.updated_prompt or text, self.choice.model
        if model.context_window and (size := text_tokens(text)) > model.context_window:
            raise CallFailed(
                "overflow",
                phrase(
                    "The prompt has about {size} tokens, and {model} takes {context_window}. Put "
                    "the text in a file for the model to read in parts, or choose a model with a "
                    "larger window.",
                    size=tokens(size),
                    model=model.ref,
                    context_window=tokens(model.context_window),
                ),
            )
        return _Accepted(prompt, text, answer.additional_context)

    def _amend_instructions(self) -> None:
        sections = {name: self.secrets.mask(text) for name, text in (self._sections or {}).items()}
        instructions, now_ms = self.transcript.context.instructions, self.transcript.now_ms()
        specs = self.run_tools.toolbox.specs_for(self.choice.model.id, instructions.tools)
        if amendment := instructions.amendment(sections, specs, now_ms):
            self.transcript.append(amendment)

    async def _stop_hook_objects(self, round_number: int) -> bool:
        answer = await self.hooks("Stop", {"stopHookActive": round_number > 1})
        objects = answer.decision == "deny" and round_number <= _MAX_STOP_HOOK_ROUNDS
        if objects:
            self.transcript.tell_model("ama.hook_context", answer.reason or "Keep working.")
        return objects

    def _note_abort(self) -> None:
        if self._turns:
            self.transcript.tell_model("ama.aborted", "The user interrupted the work above.")


def _result_of(reply: AssistantMessage) -> RunResult:
    problem = _UNFINISHED.get(reply.stop_reason)
    if problem and reply.error_message:
        problem = phrase(
            "{problem} The vendor's reason: {error_message}",
            problem=problem,
            error_message=reply.error_message,
        )
    error = AmaError(problem, code=f"reply_{reply.stop_reason}") if problem else None
    return RunResult(reply.stop_reason, reply.text, error)
