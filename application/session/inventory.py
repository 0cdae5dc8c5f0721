"""What was loaded from the user's and the project's files, and what was found but not read."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial

from ama.application.ports.resources import InstructionFiles
from ama.application.session.state import LoadedResources
from ama.domain.conversation.instructions import may_send
from ama.domain.notice import Notice
from ama.domain.permissions.policy import Policy
from ama.domain.resources.prompts import INIT

_MAX_NAMES = 8


@dataclass(eq=False, repr=False)
class TakeInventory:
    instruction_files: InstructionFiles
    policy: Policy
    find_unread: Callable[[Collection[str]], Iterable[Notice]]

    def __call__(self, resources: LoadedResources) -> tuple[list[Notice], list[Notice]]:
        """What is loaded, and what is not. A broken file was reported when it was tried."""
        documents = self.instruction_files.standing_documents(partial(may_send, self.policy))
        paths = [document.path for document in documents]
        kinds: dict[str, list[str]] = {
            "loaded_instructions": paths,
            "loaded_skills": [skill.name for skill in resources.skills],
            "loaded_prompts": [f"/{t.name}" for t in resources.templates if t is not INIT],
            "loaded_hooks": [hook.event for hook in resources.hooks],
        }
        loaded = [
            Notice(code, {"count": len(names), "names": _listed(names)})
            for code, names in kinds.items()
            if names
        ]
        return loaded, [*resources.outranked, *self.find_unread(paths)]


def _listed(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:_MAX_NAMES]) + (", …" if distinct[_MAX_NAMES:] else "")
