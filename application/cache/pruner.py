"""Replacing old tool results with notes that say where their text is."""

from collections.abc import Sequence

from ama.application.cache.view import CacheView
from ama.application.ports.tools import BuiltinTools
from ama.application.session.resources import Resources
from ama.application.session.transcript import Transcript
from ama.domain.conversation.compaction import CROWDED
from ama.domain.conversation.entries import ContextEdit, EditReason
from ama.domain.conversation.messages import text_of
from ama.domain.conversation.pruned import COPY_SUFFIX
from ama.domain.conversation.pruning import Prunable, ToolResults
from ama.domain.models.model import Model
from ama.domain.settings import CompactionSettings
from ama.domain.value import component


@component
class Pruner:
    """Prunes when the window calls for it, or when the saving outweighs the loss of the cache."""

    transcript: Transcript
    cache: CacheView
    files: BuiltinTools
    resources: Resources
    settings: CompactionSettings
    _outputs: ToolResults | None = None

    def next_edits(self, model: Model, room: int | None) -> list[ContextEdit]:
        """What to prune before the next request. The texts are saved; append the edits."""
        if room is None:
            return self._edits((), self._for_cost(model))
        size, cache = self.transcript.context.tokens, self.cache.snapshot(model)
        # Pruning voids the cache from the first edit on, so a live one is kept until it is full.
        is_full = size > (room if cache.reporting == "reported" else CROWDED * room)
        may_prune = is_full or not cache.is_live
        for_room = self._current().to_make_room(room, is_full=is_full) if may_prune else []
        if size > room and not for_room:  # A summary follows, which needs the cache as it is.
            return []
        return self._edits(for_room, self._for_cost(model, is_rewritten=bool(for_room)))

    def prunable_tokens(self, model: Model) -> int:
        """What would go to save money if the cache were cold now."""
        return sum(output.gain_tokens for output in self._for_cost(model, is_rewritten=True))

    def _for_cost(self, model: Model, *, is_rewritten: bool = False) -> list[Prunable]:
        context, prices = self.transcript.context, model.cache_prices
        if not self.settings.prune.to_save_money or model.subscription or prices is None:
            return []
        rates = prices.at(context.tokens)
        can_fetch_back = any(tool.name == "read" for tool in context.instructions.tools)
        if not rates.input or not can_fetch_back:
            return []
        rewrite_rate = 0.0
        if not (is_rewritten or self.cache.is_cold(model)):
            long = self.cache.retention_for(model) == "long"
            rewrite_rate = rates.write(long=long) - rates.cache_read
        return self._current().to_save_money(rates.cache_read, rewrite_rate)

    def _current(self) -> ToolResults:
        context = self.transcript.context
        if self._outputs is None or self._outputs.context is not context:
            self._outputs = ToolResults(context, self.settings, self.resources.skills)
        return self._outputs

    def _edits(
        self, for_room: Sequence[Prunable], for_cost: Sequence[Prunable]
    ) -> list[ContextEdit]:
        needed = {output.entry_id for output in for_room}
        edits = []
        for output in (*for_room, *(each for each in for_cost if each.entry_id not in needed)):
            reason: EditReason = "prune" if output.entry_id in needed else "cost"
            text = text_of(output.result.content)
            copy = None if output.has_image else self.files.save_output(text, COPY_SUFFIX)
            if copy is None and reason == "cost":  # No saving is worth losing the text.
                break
            edits.append(ContextEdit(output.entry_id, output.note(copy), reason))
        return edits
