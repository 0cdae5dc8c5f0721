import sys

import typer

from ama.domain.errors import AmaError, UsageError


def confirm(question: str, *, yes: bool) -> None:
    """Go on only with the user's consent: `--yes`, or an answer at a terminal."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(f"There is no terminal to ask '{question}' Add --yes to go on.")
    if not typer.confirm(question, default=False, err=True):
        raise AmaError("Nothing was done.", code="declined")
