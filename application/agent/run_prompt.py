"""The agent's loop: reply, run its tools, and go on until the model is done."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ama.application.agent.budget import Budget
from ama.application.agent.bus import EventBus
from ama.application.agent.choose_model import ModelChoice
from ama.application.agent.inbox import Inbox, Prompt
from ama.application.agent.keep_cache import CacheKeeper
from ama.application.agent.run_hooks import Hooks
from ama.application.agent.run_tools import DeniedTool, RunTools
from ama.application.agent.run_turn import RunTurn
from ama.application.agent.transcript import Transcript
from ama.application.events import (
    AgentEnd,
    BeforeAgentStart,
    LimitReached,
    Milestone,
    Notification,
    TurnEnd,
)
from ama.domain.conversation.messages import AssistantMessage, StopReason, UserMessage
from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed
from ama.domain.secrets import Secrets
from ama.domain.text import clip_middle, well_formed

_MAX_CUT_OFF_IN_A_ROW = 3
_MAX_STOP_HOOK_ROUNDS = 5
_UNFINISHED = {
    "length": "The reply hit its token limit. Ask the model to go on, or raise its maxTokens.",
    "refusal": "The model refused, or a content filter stopped it. Reword the prompt.",
}


class RunResult(NamedTuple):
    stop_reason: StopReason
    text: str = ""
    """Of the last reply."""
    error: AmaError | None = None
    """Set whenever the reply failed or is incomplete."""
    limit: LimitReached | None = None
    denied: tuple[DeniedTool, ...] = ()


@dataclass(eq=False)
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
    start_context: str | None = None
    """What the start-up hooks had to say, until the first prompt carries it."""
    _sections: Mapping[str, str] | None = None
    _turns: int = 0

    async def __call__(self, prompts: Sequence[Prompt]) -> RunResult:
        """Never raises for a failure or an abort: the result says which it was."""
        self._turns = 0
        denials_before = len(self.run_tools.denied)
        try:
            result = await self._run_all(prompts)
        except asyncio.CancelledError:
            result = RunResult("aborted")
            self.bus.emit(AgentEnd("aborted"))
            self._note_abort()
        except AmaError as error:
            result = RunResult("error", error=error)
            self.bus.emit(AgentEnd("error"))
        finally:
            self.cache.warmer.enter("idle")
        if result.error:
            self.bus.emit(Notification("error", str(result.error)))
        self.bus.emit(Milestone("agent_before_settle"))
        return result._replace(denied=tuple(self.run_tools.denied[denials_before:]))

    def tell_of_shell(self, command: str, output: str, exit_code: int | None) -> None:
        ending = "was stopped" if exit_code is None else f"exited with {exit_code}"
        text = self.secrets.mask(
            well_formed(f"The user ran `{command}`, which {ending}:\n{output}")
        )
        self.transcript.tell_model("ama.shell", clip_middle(text, self.run_tools.max_result_chars))

    async def _run_all(self, prompts: Sequence[Prompt]) -> RunResult:
        self.cache.after_pause = True
        self.choice.go_back_if_due()
        await self._require_key()
        while True:
            result = await self._run(prompts)
            self.bus.emit(AgentEnd(result.stop_reason))
            if result.error or result.limit:
                return result
            prompts = self.inbox.take("steer") or self.inbox.take("followUp")
            if not prompts:
                return result

    async def _require_key(self) -> None:
        """A missing key stops the prompt before anything is saved."""
        try:
            await self.choice.credentials.for_model(self.choice.model)
        except CallFailed:
            return  # A passing fault; the turn retries it in view.

    async def _run(self, prompts: Sequence[Prompt]) -> RunResult:
        accepted = [await self._accept(prompt) for prompt in prompts]
        self._sections = self.describe()
        self.choice.record()
        if not self.transcript.context.instructions.begun:
            self._amend_instructions()
        self.bus.emit(BeforeAgentStart(accepted[0][0].text))
        self.bus.emit(Milestone("agent_start"))
        result = RunResult("stop")
        cut_off = stop_hook_rounds = 0
        while not (limit := self.budget.reached(self._turns)):
            reply = await self._turn(accepted)
            result, accepted = _result_of(reply), []
            cut_off = cut_off + 1 if reply.stop_reason == "length" else 0
            hopeless = reply.stop_reason == "refusal" or cut_off >= _MAX_CUT_OFF_IN_A_ROW
            if hopeless or self.run_tools.ended_run:
                return result
            goes_on = reply.raw_stop_reason == "pause_turn" or self.inbox.waiting.steering
            if reply.tool_calls or goes_on:
                continue
            stop_hook_rounds += 1
            if result.error or not await self._stop_hook_objects(stop_hook_rounds):
                return result
        self.bus.emit(limit)
        return result._replace(limit=limit)

    async def _turn(self, accepted: list[tuple[Prompt, str | None]]) -> AssistantMessage:
        self._turns += 1
        self.bus.emit(Milestone("turn_start"))
        for prompt, hook_context in accepted or await self._steers():
            self.transcript.say(
                UserMessage(prompt.content, prompt.origin, self.transcript.now_ms())
            )
            self.transcript.tell_model("ama.hook_context", hook_context)
        self._amend_instructions()
        reply = await self.run_turn()
        self.bus.emit(TurnEnd(reply, await self.run_tools(reply, self.choice.model)))
        return reply

    async def _steers(self) -> list[tuple[Prompt, str | None]]:
        accepted = []
        for steer in self.inbox.take("steer"):
            try:
                accepted.append(await self._accept(steer))
            except AmaError as refused:
                self.bus.warn(str(refused))
        return accepted

    async def _accept(self, prompt: Prompt) -> tuple[Prompt, str | None]:
        """The prompt as hooks leave it, and the context that they add."""
        text = self.secrets.mask(well_formed(self.hooks.extras.expand(prompt.text)))
        answer = await self.hooks("UserPromptSubmit", {"prompt": text})
        if answer.decision == "deny":
            raise AmaError(answer.reason or "A hook refused the prompt.", code="blocked_by_hook")
        context = "\n\n".join(filter(None, (self.start_context, answer.additional_context)))
        self.start_context = None
        return prompt._replace(text=answer.updated_prompt or text), context

    def _amend_instructions(self) -> None:
        sections = {name: self.secrets.mask(text) for name, text in (self._sections or {}).items()}
        instructions, now_ms = self.transcript.context.instructions, self.transcript.now_ms()
        if amendment := instructions.amendment(sections, self.run_tools.toolbox.specs, now_ms):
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
    error = AmaError(problem, code=f"reply_{reply.stop_reason}") if problem else None
    return RunResult(reply.stop_reason, reply.text, error)
