"""What pruning has taken out of a context, and what the model has fetched back."""

from collections.abc import Sequence

from ama.domain.conversation.entries import ContextEdit, Entry
from ama.domain.conversation.messages import (
    AssistantMessage,
    ToolCall,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from ama.domain.conversation.reads import RepeatedReads
from ama.domain.conversation.size import message_tokens

RECENT_STEPS = 10
"""A step is a reply that calls tools, with their results."""
COPY_SUFFIX = ".pruned"
"""The suffix of a file that holds a pruned result."""
_TOLERATED_FETCH_SHARE = 0.1


class Pruned:
    """Follows the entries of a context that has been pruned, oldest first."""

    def __init__(self, branch: Sequence[Entry]) -> None:
        self.saved_tokens = 0
        """How much larger the results would be without pruning for cost, and so without fetches."""
        self.fetched_tokens = 0
        self.batch_ends: list[str] = []
        """For each time that it was pruned, the call id of the last result to go."""
        self._edits = {e.item.target_id: e.item for e in branch if isinstance(e.item, ContextEdit)}
        self._whole = {
            entry.id: entry.item
            for entry in branch
            if entry.id in self._edits and isinstance(entry.item, ToolResultMessage)
        }
        self._gone_tokens = self._step = 0
        self._gone_at_step: dict[str, int] = {}
        self._replied_since_edit = False
        self._fetches: set[str] = set()
        self._unpruned_reads = RepeatedReads()

    @property
    def missed_tokens(self) -> int:
        """What the model has fetched back, beyond the little that is to be expected."""
        return max(0, self.fetched_tokens - int(_TOLERATED_FETCH_SHARE * self._gone_tokens))

    def add(self, entry: Entry, shown_tokens: int) -> None:
        item = entry.item
        if isinstance(item, UserMessage):
            self._unpruned_reads.start_prompt()
        elif isinstance(item, AssistantMessage):
            self._replied_since_edit = True
            self._step += bool(item.tool_calls)
            self._fetches = {call.id for call in item.tool_calls if _opens_copy(call)}
            self.saved_tokens -= shown_tokens if self._fetches else 0
        elif isinstance(item, ToolResultMessage):
            self._add_result(entry.id, item, shown_tokens)
        elif isinstance(item, ContextEdit) and item.is_pruning:
            self._add_edit(item)

    def _add_result(self, entry_id: str, shown: ToolResultMessage, shown_tokens: int) -> None:
        whole, edit = self._whole.get(entry_id, shown), self._edits.get(entry_id)
        opens_copy = shown.tool_call_id in self._fetches
        if opens_copy or self._was_just_pruned(whole):
            self.fetched_tokens += message_tokens(whole)
        unpruned = whole if edit and edit.reason == "cost" else shown
        unpruned_tokens = message_tokens(self._unpruned_reads.shorten(unpruned))
        self.saved_tokens += (0 if opens_copy else unpruned_tokens) - shown_tokens

    def _was_just_pruned(self, result: ToolResultMessage) -> bool:
        """To read a file again much later is ordinary work, which keeping more would not spare."""
        if result.tool_name != "read":
            return False
        gone_at = self._gone_at_step.get(text_of(result.content))
        return gone_at is not None and self._step - gone_at <= RECENT_STEPS

    def _add_edit(self, edit: ContextEdit) -> None:
        starts_batch, self._replied_since_edit = self._replied_since_edit, False
        if result := self._whole.get(edit.target_id):
            self._gone_tokens += message_tokens(result)
            self._gone_at_step[text_of(result.content)] = self._step
            if self.batch_ends and not starts_batch:
                self.batch_ends.pop()
            self.batch_ends.append(result.tool_call_id)


def _opens_copy(call: ToolCall) -> bool:
    return COPY_SUFFIX in f"{call.arguments.get('path')} {call.arguments.get('command')}"
