"""A command that is ready to start, in the sandbox or outside it."""

from collections.abc import Callable, Mapping, Sequence

from ama.adapters.shell.sandbox.repair import Repaired
from ama.domain.value import value


@value
class Launch:
    argv: Sequence[str]
    environ: Mapping[str, str]
    explain: Callable[[str], str] = lambda output: ""
    """A note for the model once it has ended, or nothing. It gets the output of a failed run."""
    repair: Callable[[], Sequence[Repaired]] = tuple
    """Undoes what the command should not have changed."""
