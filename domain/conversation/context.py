"""The context: the messages of one branch that the model sees, after compactions and edits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ama.domain.conversation.entries import (
    BranchSummary,
    Compaction,
    ContextEdit,
    CustomMessage,
    Entry,
    Item,
)
from ama.domain.conversation.instructions import Instructions
from ama.domain.conversation.messages import (
    AssistantMessage,
    Image,
    Message,
    SystemMessage,
    Text,
    Thinking,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.conversation.reads import RepeatedReads
from ama.domain.conversation.repair import RepairedHistory
from ama.domain.conversation.size import message_tokens
from ama.domain.models.model import Model

if TYPE_CHECKING:
    from ama.domain.conversation.pruned import Pruned


@dataclass(slots=True)
class Visible:
    """An entry as the model sees it, with its estimated size."""

    entry: Entry
    """With any edit applied."""
    message: Message
    tokens: int
    whole_tokens: int
    """More than `tokens` for a shortened read, which grows to this if the earlier read goes."""


class Context:
    """The visible entries. It only grows: a compaction or an edit needs a new one."""

    def __init__(self, branch: Sequence[Entry] = ()) -> None:
        self.instructions = Instructions()
        self.visible: list[Visible] = []
        self.notes: list[CustomMessage] = []
        """The visible entries that ama itself wrote for the model."""
        self.estimated_tokens = 0
        self.instruction_tokens = 0
        self.has_images = False
        self.rewritten = False
        """Whether it was edited since the last reply, so that a cold cache is expected."""
        self.edited = {e.item.target_id for e in branch if isinstance(e.item, ContextEdit)}
        """The ids of the entries that the model no longer sees as they were saved."""
        self.pruned = _pruned(branch)
        self._before_rewrite = _replies_before_rewrite(branch)
        self._correction = 0
        self._history: RepairedHistory | None = None
        self._reads = RepeatedReads()
        counted = _counted_since_rewrite(branch)
        for entry in _edited(_compacted(branch), branch):
            self.add(entry)
        if counted is not None:
            self.rewritten = not counted
            # A count from before the rewrite is of a context that is gone.
            if not any(seen.entry.id in counted for seen in self.visible):
                self._correction = 0

    @property
    def tokens(self) -> int:
        """The vendor's last count, plus an estimate of what came after."""
        return self.estimated_tokens + self._correction

    def add(self, entry: Entry) -> None:
        message = _as_message(entry)
        if message is None:
            if self.pruned:
                self.pruned.add(entry, 0)
            return
        never_sent = isinstance(message, AssistantMessage) and message.failed
        tokens = whole_tokens = 0 if never_sent else message_tokens(message)
        if isinstance(entry.item, UserMessage):
            self._reads.start_prompt()
        elif isinstance(message, ToolResultMessage):
            message = self._reads.shorten(message)
            tokens = tokens if message is entry.item else message_tokens(message)
        self.visible.append(Visible(entry, message, tokens, whole_tokens))
        self.estimated_tokens += tokens
        if isinstance(entry.item, CustomMessage):
            self.notes.append(entry.item)
        if self.pruned:
            self.pruned.add(entry, tokens)
        if isinstance(message, SystemMessage):
            self.instructions.apply(message)
            self.instruction_tokens += tokens
        elif isinstance(message, AssistantMessage) and message.usage.prompt_tokens:
            self._correction = message.usage.total_tokens - self.estimated_tokens
            self.rewritten = False
        elif not self.has_images:
            self.has_images = Image in map(type, message.content)
        if self._history and not self._is_opening(message):
            self._history.add(message)

    def messages_for(self, model: Model) -> tuple[Message, ...]:
        if self._history is None or self._history.model is not model:
            self._history = RepairedHistory(model)
            # Such a model refuses thinking whose history has been edited since.
            stale = self._before_rewrite if model.compat.binds_thinking else ()
            for seen in self.visible:
                if seen.entry.id in stale:
                    self._history.add(_without_thinking(seen.message))
                elif not self._is_opening(seen.message):
                    self._history.add(seen.message)
        return self._history.messages()

    def _is_opening(self, message: Message) -> bool:
        if not isinstance(message, SystemMessage):
            return False
        return message is next(s.message for s in self.visible if s.message.role == "system")


def needs_new_context(item: Item) -> bool:
    return isinstance(item, Compaction | ContextEdit | BranchSummary)


def _pruned(branch: Sequence[Entry]) -> "Pruned | None":
    if not any(isinstance(e.item, ContextEdit) and e.item.is_pruning for e in branch):
        return None
    from ama.domain.conversation.pruned import Pruned

    return Pruned(branch)


def _replies_before_rewrite(branch: Sequence[Entry]) -> set[str]:
    """The ids of the replies that came before the latest summary, pruning or dropped image."""
    for position in reversed(range(len(branch))):
        item = branch[position].item
        if isinstance(item, Compaction) or (isinstance(item, ContextEdit) and item.replacement):
            return {e.id for e in branch[:position] if isinstance(e.item, AssistantMessage)}
    return set()


def _without_thinking(reply: Message) -> Message:
    if not isinstance(reply, AssistantMessage) or Thinking not in map(type, reply.content):
        return reply  # The same object, so that it is not encoded again.
    return replace(reply, content=tuple(b for b in reply.content if not isinstance(b, Thinking)))


def _counted_since_rewrite(branch: Sequence[Entry]) -> set[str] | None:
    """The ids of the replies with a token count since the last rewrite; None if there was none."""
    counted = set()
    for entry in reversed(branch):
        item = entry.item
        if isinstance(item, AssistantMessage) and item.usage.prompt_tokens:
            counted.add(entry.id)
        # Hiding a failed attempt changes nothing that was ever sent.
        hides_attempt = isinstance(item, ContextEdit) and item.reason in ("retry", "overflow")
        if needs_new_context(item) and not hides_attempt:
            return counted
    return None


def _compacted(branch: Sequence[Entry]) -> Sequence[Entry]:
    for position in reversed(range(len(branch))):
        if isinstance(compaction := branch[position].item, Compaction):
            break
    else:
        return branch
    earlier = branch[:position]
    instructions = Instructions()
    opening = []
    for entry in earlier:
        if isinstance(entry.item, SystemMessage):
            instructions.apply(entry.item)
            opening = [replace(entry, item=instructions.merged(entry.item.timestamp))]
    ids = [entry.id for entry in earlier]
    start = ids.index(first) if (first := compaction.first_kept_entry_id) in ids else position
    kept = (e for e in earlier[start:] if not isinstance(e.item, SystemMessage | Compaction))
    return [*opening, branch[position], *kept, *branch[position + 1 :]]


def _edited(entries: Sequence[Entry], branch: Sequence[Entry]) -> Sequence[Entry]:
    edits = {e.item.target_id: e.item for e in branch if isinstance(e.item, ContextEdit)}
    if not edits:
        return entries
    result = []
    for entry in entries:
        edit, item = edits.get(entry.id), entry.item
        if edit is None or isinstance(item, SystemMessage):
            result.append(entry)
        elif edit.replacement is None:
            continue
        elif isinstance(item, Compaction | BranchSummary):
            result.append(replace(entry, item=replace(item, summary=edit.replacement)))
        elif isinstance(item, UserMessage | AssistantMessage | ToolResultMessage | CustomMessage):
            content: Any = (Text(edit.replacement),)
            result.append(replace(entry, item=replace(item, content=content)))
    return result


def _as_message(entry: Entry) -> Message | None:
    item = entry.item
    if isinstance(item, Message):
        return item
    if isinstance(item, CustomMessage):
        return UserMessage(item.content, timestamp=entry.timestamp)
    if isinstance(item, Compaction):
        lead = "The conversation so far was replaced by this summary."
    elif isinstance(item, BranchSummary):
        lead = "The conversation came back here from another branch, summarized below."
    else:
        return None
    text = f"{lead}\n<summary>\n{item.summary}\n</summary>"
    return UserMessage((Text(text),), timestamp=entry.timestamp)
