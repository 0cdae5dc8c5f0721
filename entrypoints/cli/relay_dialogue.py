"""The questions and the progress line of connecting a server."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from ama.cli.output import note, say
from ama.cli.stdin import confirm, read_key
from ama.cli.views.survey import note_remarks, say_survey, wrapped
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.models.recommend import Choice
from ama.domain.relays.discovery import ProbeReport
from ama.domain.relays.probing import Estimate
from ama.domain.units import counted, dollars, duration
from ama.domain.value import value

_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def _interruptible() -> Iterator[None]:
    """asyncio holds Ctrl+C back until the next `await`, which a blocking prompt never reaches."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, held)


@value
class ConsoleDialogue:
    yes: bool
    tables: bool = True
    """Off where stdout is kept for JSON."""

    def ask_key(self, provider_id: str) -> str:
        if sys.stdin.isatty():
            note("Leave the key empty if the server needs none.")
        elif not self.yes:
            raise UsageError("A piped key leaves no terminal to confirm in. Add --yes to go on.")
        with _interruptible():
            return read_key(provider_id)

    def allow_key_reuse(self, provider_id: str, origins: Sequence[str]) -> None:
        where = " and ".join(origins)
        # --yes is no answer here: whoever wrote it may not know that the name is taken.
        if not sys.stdin.isatty():
            raise UsageError(
                f"{provider_id}'s key was set up for another host than {where}. Name the key "
                "to send there with --key-env, or give this server a name of its own."
            )
        with _interruptible():
            confirm(f"{provider_id}'s key is for another host. Send it to {where} too?", yes=False)

    def allow_probing(self, estimate: Estimate) -> bool:
        _note_estimate(estimate)
        if estimate.cut_models:
            note(f"--max-requests leaves {counted(estimate.cut_models, 'more model')} unprobed.")
        self._confirm("Send these billed requests?")
        return True

    def choose_default(self, suggested: Choice, models: Sequence[Model]) -> Choice:
        return suggested

    def show_progress(self, done: int, total: int) -> None:
        if sys.stderr.isatty():
            line = f"Probing {done}/{total}" if done < total else ""
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def show_report(self, report: ProbeReport) -> None:
        (say_survey if self.tables else note_remarks)(report)

    def allow_saving(
        self, provider_id: str, channels: Sequence[str], models: int, default: Choice | None
    ) -> None:
        on = f" and {counted(len(channels), 'channel')} ({', '.join(channels)})" if channels else ""
        say(f"\nTo add to {provider_id}: {counted(models, 'model')}{on}.")
        if default:
            say(wrapped(f"Default model: {provider_id}/{default.model.id}, {default.reason}."))
        self._confirm("Write this to config.json?")

    def _confirm(self, question: str) -> None:
        with _interruptible():
            confirm(question, yes=self.yes)


class FirstRunDialogue(ConsoleDialogue):
    """For a user who gave no options: probing is an offer, and the default model a choice."""

    def allow_probing(self, estimate: Estimate) -> bool:
        note("A probe finds the protocols that each model answers on, so ama can use its own.")
        _note_estimate(estimate)
        with _interruptible():
            return typer.confirm("Send these billed requests?", default=False, err=True)

    def show_report(self, report: ProbeReport) -> None:
        say_survey(report, all_reasons=False)

    def choose_default(self, suggested: Choice, models: Sequence[Model]) -> Choice:
        if len(models) == 1:
            return suggested
        note("\nType a model's name, or a part of it. /model changes it later.")
        while True:
            with _interruptible():
                typed = typer.prompt("Default model", default=suggested.model.id, err=True).strip()
            exact = [model for model in models if model.id == typed]
            found = exact or [model for model in models if typed.lower() in model.id.lower()]
            if len(found) == 1:
                is_suggested = found[0].id == suggested.model.id
                return suggested if is_suggested else Choice(found[0], "your choice")
            names = ", ".join(model.id for model in found or models)
            note(wrapped(f"Type one of these: {names}"))


def _note_estimate(estimate: Estimate) -> None:
    note(
        f"Probing {counted(estimate.models, 'model')} takes up to "
        f"{counted(estimate.requests, 'request')}, about {duration(estimate.seconds)} "
        f"and {dollars(estimate.usd)}."
    )
