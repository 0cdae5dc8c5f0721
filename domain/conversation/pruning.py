"""Which old tool results give way to a note: to save money, or to make room."""

import json
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from ama.domain.conversation.compaction import CROWDED
from ama.domain.conversation.context import Context, Visible
from ama.domain.conversation.messages import AssistantMessage, Image, ToolCall, ToolResultMessage
from ama.domain.conversation.pruned import RECENT_STEPS
from ama.domain.conversation.reads import path_of
from ama.domain.resources.prompts import Skill
from ama.domain.settings import CompactionSettings
from ama.domain.value import compact_value

_ROOMY = 0.5
_RECENT_TOKENS = 20_000
_SMALL_RESULT_TOKENS = 256
_NOTE_TOKENS = 60
_LEAST_GAIN_TOKENS = 2000
_NOTE_START = "[pruned: "
_CALL_CHARS = 120
_INSTRUCTION_FILES = ("SKILL.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")


@compact_value
class Prunable:
    """A tool result that may be pruned once it is old enough."""

    entry_id: str
    call: ToolCall
    result: ToolResultMessage
    """Whole, even if the context shortens it as a repeated read."""
    tokens: int
    number: int
    """How many results precede it."""
    end_tokens: int
    """The size of the context up to and including it."""

    @property
    def gain_tokens(self) -> int:
        return self.tokens - _NOTE_TOKENS

    @property
    def has_image(self) -> bool:
        return Image in map(type, self.result.content)

    def note(self, copy: str | None) -> str:
        """What the model reads in its place. `copy` is the file that holds the text."""
        arguments = json.dumps(self.call.arguments, ensure_ascii=False)
        if len(arguments) > _CALL_CHARS:
            arguments = arguments[:_CALL_CHARS] + "…"
        way_back = f"the text is in {copy}" if copy else "run it again if needed"
        return f"{_NOTE_START}{self.call.name} {arguments}; {way_back}]"


class ToolResults:
    """The tool results of one context. It follows the context's growth, so a turn adds little."""

    def __init__(
        self, context: Context, settings: CompactionSettings, skills: Iterable[Skill]
    ) -> None:
        self.context = context
        self._settings = settings
        self._instructions = (*_INSTRUCTION_FILES, *(p for s in skills for p in _places_of(s)))
        self._prunable: list[Prunable] = []
        self._shortened: list[tuple[int, str | None, int]] = []
        """Repeated reads: the number, the file, and the tokens that are left out."""
        self._calls: dict[str, ToolCall] = {}
        self._seen = self._step = self._tokens = 0
        self._settled_tokens = 0
        """The start of the context that stays cached when more is pruned."""
        # For each result: its step, and the tokens of all results up to and including it.
        self._steps: list[int] = []
        self._totals: list[int] = []

    def to_save_money(self, read_rate: float, rewrite_rate: float) -> list[Prunable]:
        """All old results, if pruning them pays. Each rate is the price of a token.

        `rewrite_rate` is what a cached token costs extra when it is sent anew: 0 on a cold cache.
        Nobody knows how long a session will go on, so the past stands in for the future: a batch
        goes once reading it has cost as much as the rewrite will.
        """
        self._catch_up()
        old = [(output, steps) for output, steps in self._old() if not output.has_image]
        outputs = [output for output, _ in old]
        gain = self._gain(outputs)
        if not old or gain < self._least_gain(_LEAST_GAIN_TOKENS):
            return []
        reads = sum(output.gain_tokens * steps for output, steps in old)
        rewritten = self._tokens - gain - self._settled_tokens
        pays = reads * read_rate >= rewritten * rewrite_rate
        return outputs if pays else []

    def to_make_room(self, room: int, *, is_full: bool) -> list[Prunable]:
        """The oldest results. Empty unless they free enough to postpone a summary."""
        size = self.context.tokens
        excess = size - _ROOMY * room
        if excess <= 0:
            return []
        self._catch_up()
        last_number = len(self._steps) - 1 - self._settings.prune.keep_results
        last_end = self._tokens - min(40_000, 0.2 * room)
        chosen, gain = [], 0
        for output in self._prunable if is_full else (output for output, _ in self._old()):
            if gain >= excess or output.number > last_number or output.end_tokens > last_end:
                break
            chosen.append(output)
            gain += output.gain_tokens
        gain = self._gain(chosen)
        least = self._least_gain(min(max(20_000, 0.1 * room), 0.2 * room))
        return chosen if gain >= least and size - gain <= CROWDED * room else []

    def _gain(self, outputs: Sequence[Prunable]) -> int:
        """A repeated read that stays is shown in full once the earlier one is gone."""
        gain = sum(output.gain_tokens for output in outputs)
        if not self._shortened:
            return gain
        paths = {path_of(output.result) for output in outputs}
        going = {output.number for output in outputs}
        regrown = (more for n, path, more in self._shortened if path in paths and n not in going)
        return gain - sum(regrown)

    def _least_gain(self, usual: float) -> float:
        least = self._settings.prune.clear_at_least
        return usual if least == "auto" else least

    def _old(self) -> Iterator[tuple[Prunable, int]]:
        """The results that are no longer recent, each with the steps for which that has held."""
        missed_tokens = self.context.pruned.missed_tokens if self.context.pruned else 0
        for output in self._prunable:
            number = output.number
            displaced_by = max(
                bisect_left(self._totals, self._totals[number] + _RECENT_TOKENS + missed_tokens),
                number + self._settings.prune.keep_results,
            )
            if displaced_by >= len(self._steps):
                return
            since = max(self._steps[displaced_by], self._steps[number] + RECENT_STEPS)
            if since > self._step:
                return
            yield output, self._step - since

    def _catch_up(self) -> None:
        for seen in self.context.visible[self._seen :]:
            message = seen.entry.item
            self._tokens += seen.tokens
            if self._seen == 0 and seen.message.role == "system":
                self._settled_tokens = self._tokens
            elif isinstance(message, AssistantMessage) and message.tool_calls:
                self._step += 1
                self._calls = {call.id: call for call in message.tool_calls}
            elif isinstance(message, ToolResultMessage):
                self._add(seen, message)
            self._seen += 1

    def _add(self, seen: Visible, result: ToolResultMessage) -> None:
        call, number = self._calls.get(result.tool_call_id), len(self._steps)
        tokens = seen.whole_tokens
        if tokens > seen.tokens:
            self._shortened.append((number, path_of(result), tokens - seen.tokens))
        if _is_note(result):
            if not self._prunable:
                self._settled_tokens = self._tokens
        elif call and tokens > _SMALL_RESULT_TOKENS and not self._is_spared(call, result):
            output = Prunable(seen.entry.id, call, result, seen.tokens, number, self._tokens)
            self._prunable.append(output)
        self._steps.append(self._step)
        self._totals.append(tokens + (self._totals[-1] if self._totals else 0))

    def _is_spared(self, call: ToolCall, result: ToolResultMessage) -> bool:
        source = f"{call.arguments.get('path')} {call.arguments.get('command')} {path_of(result)}"
        is_instruction = any(place in source for place in self._instructions)
        return is_instruction or call.name in self._settings.prune_exclude


def _places_of(skill: Skill) -> list[str]:
    """A skill's folder, whose other files are instructions too, or its one file."""
    folder, name = os.path.split(skill.location)
    if name.lower() != "skill.md":
        return [skill.location]
    return [each + os.sep for each in (folder, skill.folder) if each]


def _is_note(result: ToolResultMessage) -> bool:
    return any(
        not isinstance(block, Image) and block.text.startswith(_NOTE_START)
        for block in result.content
    )
