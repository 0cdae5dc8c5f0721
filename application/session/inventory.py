"""What was loaded from the user's and the project's files, and what was found but not read."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

from ama.application.ports.resources import InstructionFiles
from ama.application.session.state import LoadedResources
from ama.domain.conversation.instructions import may_send
from ama.domain.notice import Notice
from ama.domain.permissions.policy import Policy
from ama.domain.phrase import with_commas
from ama.domain.resources.prompts import INIT
from ama.domain.value import component

_MAX_NAMES = 8


@component
class TakeInventory:
    instruction_files: InstructionFiles
    policy: Policy
    find_unread: Callable[[Collection[str]], Iterable[Notice]]

    def __call__(self, resources: LoadedResources) -> tuple[list[Notice], list[Notice]]:
        """What is loaded, and what is not. A broken file was reported when it was tried."""
        documents = self.instruction_files.standing_documents(partial(may_send, self.policy))
        paths = [document.path for document in documents]
        prompts = [f"/{each.name}" for each in resources.templates if each is not INIT]
        kinds = (
            Notice("loaded_instructions", _listed(paths)),
            Notice("loaded_skills", _listed([skill.name for skill in resources.skills])),
            Notice("loaded_prompts", _listed(prompts)),
            Notice("loaded_hooks", _listed([hook.event for hook in resources.hooks])),
        )
        loaded = [notice for notice in kinds if notice.fields["count"]]
        return loaded, [*resources.outranked, *self.find_unread(paths)]


def _listed(names: list[str]) -> dict[str, object]:
    distinct = list(dict.fromkeys(names))
    shown = with_commas((*distinct[:_MAX_NAMES], "…" if distinct[_MAX_NAMES:] else ""))
    return {"count": len(names), "names": shown}
