"""The questions and the progress line of connecting a server."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from ama.cli.output import note, say
from ama.cli.stdin import ask, confirm, read_key
from ama.cli.views.model_choice import REASONS
from ama.cli.views.survey import note_remarks, say_survey, wrapped
from ama.common.language import tr
from ama.common.presenter import request_count, word
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.models.recommend import Choice
from ama.domain.notice import Notice
from ama.domain.phrase import phrase, plural, with_commas
from ama.domain.relays.discovery import ProbeReport
from ama.domain.relays.probing import Estimate
from ama.domain.units import dollars, duration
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
            note(phrase("Leave the key empty if the server needs none."))
        elif not self.yes:
            raise UsageError(
                phrase("A piped key leaves no terminal to confirm in. Add --yes to go on.")
            )
        with _interruptible():
            return read_key(provider_id)

    def allow_key_reuse(self, provider_id: str, origins: Sequence[str]) -> None:
        where = with_commas(origins)
        # --yes is no answer here: whoever wrote it may not know that the name is taken.
        if not sys.stdin.isatty():
            raise UsageError(
                phrase(
                    "{provider}'s key was set up for another host than {where}. Name the key to "
                    "send there with --key-env, or give this server a name of its own.",
                    provider=provider_id,
                    where=where,
                )
            )
        with _interruptible():
            confirm(
                phrase(
                    "{provider}'s key is for another host. Send it to {where} too?",
                    provider=provider_id,
                    where=where,
                ),
                yes=False,
            )

    def allow_probing(self, estimate: Estimate) -> bool:
        _note_estimate(estimate)
        if estimate.cut_models:
            note(
                plural(
                    "--max-requests leaves {count:,} more model unprobed.",
                    "--max-requests leaves {count:,} more models unprobed.",
                    estimate.cut_models,
                )
            )
        self._confirm(phrase("Send these billed requests?"))
        return True

    def choose_default(self, suggested: Choice, models: Sequence[Model]) -> Choice:
        return suggested

    def show_progress(self, done: int, total: int) -> None:
        if sys.stderr.isatty():
            line = tr("Probing {done}/{total}", done=done, total=total) if done < total else ""
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def show_report(self, report: ProbeReport) -> None:
        (say_survey if self.tables else note_remarks)(report)

    def allow_saving(
        self, provider_id: str, channels: Sequence[str], models: int, default: Choice | None
    ) -> None:
        added = _models(models)
        if channels:
            added = plural(
                "{models} and {count} channel ({names})",
                "{models} and {count} channels ({names})",
                len(channels),
                models=added,
                names=with_commas(channels),
            )
        say(phrase("\nTo add to {provider}: {added}.", provider=provider_id, added=added))
        if default:
            model, reason = f"{provider_id}/{default.model.id}", word(default.reason, REASONS)
            chosen = phrase("Default model: {model}, {reason}.", model=model, reason=reason)
            say(wrapped(chosen))
        # A no would throw away the key that was typed and the probes that were paid for.
        self._confirm(phrase("Write this to config.json?"), default=True)

    def _confirm(self, question: str, *, default: bool = False) -> None:
        with _interruptible():
            confirm(question, yes=self.yes, default=default)


class FirstRunDialogue(ConsoleDialogue):
    """For a user who gave no options: probing is an offer, and the default model a choice."""

    def allow_probing(self, estimate: Estimate) -> bool:
        note(
            phrase(
                "A probe finds the protocols that each model answers on, so ama can use its own."
            )
        )
        _note_estimate(estimate)
        with _interruptible():
            return ask(phrase("Send these billed requests?"))

    def show_report(self, report: ProbeReport) -> None:
        say_survey(report, all_reasons=False)

    def choose_default(self, suggested: Choice, models: Sequence[Model]) -> Choice:
        if len(models) == 1:
            return suggested
        note(phrase("\nType a model's name, or a part of it. /model changes it later."))
        while True:
            with _interruptible():
                typed = typer.prompt(tr("Default model"), suggested.model.id, err=True).strip()
            exact = [model for model in models if model.id == typed]
            found = exact or [model for model in models if typed.lower() in model.id.lower()]
            if len(found) == 1:
                is_suggested = found[0].id == suggested.model.id
                return suggested if is_suggested else Choice(found[0], Notice("model_picked"))
            names = with_commas(model.id for model in found or models)
            note(wrapped(phrase("Type one of these: {names}", names=names)))


def _models(count: int) -> str:
    return plural("{count:,} model", "{count:,} models", count)


def _note_estimate(estimate: Estimate) -> None:
    note(
        phrase(
            "Probing {models} takes up to {requests}, about {time} and {cost}.",
            models=_models(estimate.models),
            requests=request_count(estimate.requests),
            time=duration(estimate.seconds),
            cost=dollars(estimate.usd),
        )
    )
