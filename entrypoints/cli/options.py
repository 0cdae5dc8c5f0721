"""Options that many commands take, and the shell's completion of model names."""

from contextlib import suppress
from typing import Annotated

import typer

from ama.domain.errors import AmaError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AuthFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Keep keys here, ahead of your own auth.json.")
]
ProfileFile = Annotated[str | None, typer.Option(metavar="FILE", help="Apply a host's profile.")]
Trust = Annotated[bool, typer.Option("--trust", help="Include the project's own files, unasked.")]


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing. Needed without a terminal.")]
Probe = Annotated[
    bool, typer.Option("--probe", help="Try the models with minimal, billed requests.")
]
Limit = Annotated[int, typer.Option(min=1, metavar="N", help="Probe at most this many models.")]
Concurrency = Annotated[int, typer.Option(min=1, max=16, metavar="N", help="Probes at a time.")]
ProbeTimeout = Annotated[
    int, typer.Option(min=1, max=3_600_000, metavar="MS", help="The wait for each answer.")
]


def comma_separated(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in text.split(","))))


def complete_model(incomplete: str) -> list[str]:
    """Model references that start so. A broken config gives none, and prints nothing."""
    from ama.container import Container
    from ama.container.startup import StartupOptions

    with suppress(AmaError, OSError):
        container = Container(StartupOptions())
        return container.models.list_models().references(incomplete)
    return []
