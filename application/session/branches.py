"""Going back to another point of the tree."""

from collections.abc import Sequence

from ama.application.cache.keeper import CacheKeeper
from ama.application.cache.summarize import Summarize
from ama.application.ports.tools import BuiltinTools
from ama.application.session.transcript import Transcript
from ama.application.tools.hooks import Hooks
from ama.domain.conversation.compaction import files_out_of_view
from ama.domain.conversation.context import Context
from ama.domain.conversation.entries import BranchSummary, Entry
from ama.domain.conversation.messages import (
    AssistantMessage,
    UserMessage,
    text_of,
)
from ama.domain.conversation.summary import files_touched, with_file_lists
from ama.domain.value import component


@component
class Branches:
    """Moves the conversation to another entry, and summarizes what it leaves behind."""

    transcript: Transcript
    summarize: Summarize
    cache: CacheKeeper
    hooks: Hooks
    files: BuiltinTools

    async def go_to(self, entry_id: str, *, summarize: bool) -> str | None:
        """Going to a prompt stops just before it, and returns its text to be edited."""
        tree = self.transcript.tree
        target = tree.get(entry_id)
        prompt = text_of(target.item.content) if isinstance(target.item, UserMessage) else None
        new_leaf = target.id if prompt is None else target.parent_id
        left = self.summarizable(new_leaf) if summarize else ()
        summary = await self._summary_of(left) if left else None
        await self.move(new_leaf, summary)
        return prompt

    def summarizable(self, new_leaf: str | None) -> Sequence[Entry]:
        """What a move there would leave behind; nothing, unless the model spoke in it."""
        left = self._left_behind(new_leaf)
        return left if any(isinstance(entry.item, AssistantMessage) for entry in left) else ()

    def _left_behind(self, new_leaf: str | None) -> list[Entry]:
        tree = self.transcript.tree
        staying = {entry.id for entry in tree.path_to(new_leaf)}
        return [entry for entry in tree.branch() if entry.id not in staying]

    async def _summary_of(self, left: Sequence[Entry]) -> BranchSummary:
        part = Context(left).visible
        reply = await self.summarize(part, None, from_cache=False)
        files = files_touched(part)
        return BranchSummary(left[-1].id, with_file_lists(reply.text, files), reply.usage, files)

    async def move(self, leaf_id: str | None, summary: BranchSummary | None = None) -> None:
        self.cache.prefix_changed()
        going = {entry.id for entry in self._left_behind(leaf_id)}
        self.files.forget_reads(files_out_of_view(self.transcript.context, going))
        self.transcript.move_to(leaf_id)
        if summary:
            self.transcript.append(summary)
        after = await self.hooks("PostRewind", {"entryId": leaf_id})
        self.transcript.tell_model("ama.hook_context", after.additional_context)
