"""The first run: with no model yet, the user chooses one of four ways to get one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from ama.application.saved_choices import AutoModeOffer
from ama.common.language import translate
from ama.common.presenter import word
from ama.domain.models.provider import Provider
from ama.domain.notice import Notice
from ama.domain.phrase import phrase
from ama.terminal.questions import confirm
from ama.terminal.ui import Option, Question
from ama.terminal.view.printer import Printer, safe

SetupStep = Callable[[], None]
"""A set-up command. It needs the terminal to itself."""


class SetupSteps(Protocol):
    """Each asks its own questions and reports its own failures."""

    def add_key(self, provider_id: str) -> None: ...

    def add_relay(self) -> None: ...

    def log_in(self) -> None: ...

    def add_local_server(self) -> None: ...


_LEAD_IN = r"(?<=[.。])[^.。]*[:：]$"
"""A last sentence that introduces a list."""
_WAYS = (
    Option(phrase("An API key"), phrase("Anthropic, OpenAI, DeepSeek and more")),
    Option(phrase("A relay"), phrase("any compatible endpoint, by its URL")),
    Option(phrase("A ChatGPT plan"), phrase("sign in with your browser")),
    Option(phrase("A local server"), phrase("Ollama, LM Studio, llama.cpp, vLLM")),
)


async def choose_step(
    printer: Printer, steps: SetupSteps, providers: Sequence[Provider], problem: str
) -> SetupStep | None:
    """None if the user would rather leave."""
    # The lines after the first list the same ways as commands.
    summary = re.sub(_LEAD_IN, "", translate(problem).partition("\n")[0])
    body = printer.wrapped(safe(summary, "dim"), "  ")
    question = Question(phrase("How do you want to reach a model?"), _WAYS, body, uninvited=True)
    while answer := await printer.ui.choose(question):
        question = replace(question, uninvited=False)
        ready = (None, steps.add_relay, steps.log_in, steps.add_local_server)[answer.position]
        if step := ready or await _key_step(printer, steps, providers):
            return step
    return None


async def offer_auto_mode(printer: Printer, offer: AutoModeOffer) -> None:
    if not offer.is_due():
        return
    if fault := offer.sandbox_fault():
        printer.notice(word(Notice("auto_not_offered", {"reason": fault})))
        return
    about = phrase(
        "In the auto mode, ama edits the working folder and runs commands in a "
        "sandbox, which has no network and hides your keys. Otherwise it asks before "
        "each change."
    )
    if await confirm(printer, phrase("Let ama work without asking?"), about):
        offer.accept()
        printer.notice(
            phrase('Saved "auto" as permission.mode. /permission changes it until you leave.')
        )


async def _key_step(
    printer: Printer, steps: SetupSteps, known: Sequence[Provider]
) -> SetupStep | None:
    vendors = [p for p in known if p.requires_key and not p.subscription]
    options = [Option(p.id, ", ".join(p.key_variables)) for p in vendors]
    answer = await printer.ui.choose(Question(phrase("Whose key?"), options, searchable=True))
    if answer is None:
        return None
    return partial(steps.add_key, vendors[answer.position].id)
