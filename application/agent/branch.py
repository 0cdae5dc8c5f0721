"""Going back: to another point of the tree, or to before the last prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ama.application.agent.run_hooks import Hooks
from ama.application.agent.summarize import Summarize
from ama.application.agent.transcript import Transcript
from ama.application.cache.keeper import CacheKeeper
from ama.application.ports.workbench import Workbench
from ama.domain.conversation.context import Context
from ama.domain.conversation.entries import BranchSummary, Custom, Entry
from ama.domain.conversation.messages import (
    AssistantMessage,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from ama.domain.conversation.summary import files_touched, with_file_lists
from ama.domain.conversation.tally import TASK_REPORT
from ama.domain.errors import UsageError


class Undone(NamedTuple):
    prompt: str
    restored_paths: tuple[str, ...]


@dataclass(eq=False, repr=False)
class Branches:
    transcript: Transcript
    summarize: Summarize
    cache: CacheKeeper
    workbench: Workbench
    hooks: Hooks

    async def go_to(self, entry_id: str, *, summarize: bool) -> str | None:
        """Going to a prompt stops just before it, and returns its text to be edited."""
        tree = self.transcript.tree
        target = tree.get(entry_id)
        prompt = text_of(target.item.content) if isinstance(target.item, UserMessage) else None
        new_leaf = target.id if prompt is None else target.parent_id
        left = self.summarizable(new_leaf) if summarize else ()
        summary = await self._summary_of(left) if left else None
        await self._move(new_leaf, summary)
        return prompt

    def summarizable(self, new_leaf: str | None) -> Sequence[Entry]:
        """What a move there would leave behind; nothing, unless the model spoke in it."""
        tree = self.transcript.tree
        staying = {entry.id for entry in tree.path_to(new_leaf)}
        left = [entry for entry in tree.branch() if entry.id not in staying]
        return left if any(isinstance(entry.item, AssistantMessage) for entry in left) else ()

    async def undo(self) -> Undone:
        """Files come back first: if one cannot, nothing is undone."""
        branch = self.transcript.tree.branch()
        for position in reversed(range(len(branch))):
            item = branch[position].item
            if isinstance(item, UserMessage) and item.origin != "steer":
                restored = self.workbench.revert(list(tool_results(branch[position:])))
                await self._move(branch[position].parent_id, None)
                return Undone(text_of(item.content), restored)
        raise UsageError("There is no turn to undo.", code="nothing_to_undo")

    async def _summary_of(self, left: Sequence[Entry]) -> BranchSummary:
        part = Context(left).visible
        reply = await self.summarize(part, None, from_cache=False)
        files = files_touched(part)
        return BranchSummary(left[-1].id, with_file_lists(reply.text, files), reply.usage, files)

    async def _move(self, leaf_id: str | None, summary: BranchSummary | None) -> None:
        self.cache.prefix_changed()
        self.transcript.move_to(leaf_id)
        if summary:
            self.transcript.append(summary)
        after = await self.hooks("PostRewind", {"entryId": leaf_id})
        self.transcript.tell_model("ama.hook_context", after.additional_context)


def tool_results(entries: Sequence[Entry]) -> Iterator[ToolResultMessage]:
    """Those of sub-tasks too, as far as their reports keep them."""
    for entry in entries:
        item = entry.item
        if isinstance(item, ToolResultMessage):
            yield item
        elif isinstance(item, Custom) and item.custom_type == TASK_REPORT:
            yield from _reported_changes(item.data)


def _reported_changes(report: object) -> Iterator[ToolResultMessage]:
    match report:
        case {"changes": [*changes]}:
            for change in changes:
                match change:
                    case {"toolName": str(name), "details": details}:
                        yield ToolResultMessage("", name, (), details=details)
