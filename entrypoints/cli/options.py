"""Options that many commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AuthFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Keep keys here, ahead of your own auth.json.")
]
ProfileFile = Annotated[str | None, typer.Option(metavar="FILE", help="Apply a host's profile.")]
