"""Options that many commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AuthFile = Annotated[str | None, typer.Option(help="Use this file, ahead of your own auth.json.")]
ProfileFile = Annotated[str | None, typer.Option(help="Read this profile too.")]
