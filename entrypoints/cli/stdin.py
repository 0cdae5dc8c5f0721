"""What a command reads from standard input: a confirmation, a key or a piped prompt."""

import json
import sys
import threading

import typer

from ama.cli.output import note
from ama.common.language import tr, translate, yes_or_no
from ama.domain.errors import AmaError, UsageError
from ama.domain.phrase import phrase
from ama.domain.units import MB


def ask(question: str, *, default: bool = False) -> bool:
    """Ask until the answer is a yes or a no. Enter alone gives the default."""
    hint, usual = ("[Y/n]", "y") if default else ("[y/N]", "n")
    while True:
        typed = typer.prompt(f"{translate(question)} {hint}", usual, show_default=False, err=True)
        if (answer := yes_or_no(typed)) is not None:
            return answer
        note(phrase("Type y or n."))


def confirm(question: str, *, yes: bool, default: bool = False) -> None:
    """Go on only with the user's consent: `--yes`, or an answer at a terminal."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(
            phrase(
                "There is no terminal to ask '{question}' Add --yes to go on.", question=question
            )
        )
    if not ask(question, default=default):
        raise AmaError(phrase("Nothing was done."), code="declined")


_MAX_KEY_BYTES = 64 * 1024


def read_key(name: str) -> str:
    """From stdin, so that it stays out of the shell's history. A terminal does not echo it."""
    if sys.stdin.isatty():
        import getpass

        try:
            return getpass.getpass(tr("API key for {name} (hidden): ", name=name))
        except EOFError:
            return ""
    data = sys.stdin.buffer.read(_MAX_KEY_BYTES + 1)
    if len(data) > _MAX_KEY_BYTES:
        raise UsageError(
            phrase(
                "A key is at most {size} KB. Pipe in the key alone.", size=_MAX_KEY_BYTES // 1024
            )
        )
    return data.decode(json.detect_encoding(data), "replace")


_MAX_BYTES = 32 * MB
_NOTICE_AFTER_S = 2.0


def piped_text() -> str:
    """All of stdin, unless it is a terminal."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    waiting = phrase("Waiting for piped input to end. Pass --no-stdin to go without it.")
    notice = threading.Timer(_NOTICE_AFTER_S, note, [waiting])
    notice.start()
    try:
        data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    finally:
        notice.cancel()
    if len(data) > _MAX_BYTES:
        raise UsageError(
            phrase("The piped input is over 32 MB. Save it and name the file in the prompt.")
        )
    return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n").rstrip()
