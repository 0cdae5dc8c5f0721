"""With no model to talk to: the four ways to get one."""

from collections.abc import Callable
from functools import partial

import typer

from ama.cli.output import note, say
from ama.container import Container
from ama.domain.errors import AmaError
from ama.terminal.face import Option, Question
from ama.terminal.view.page import Page, safe

Step = Callable[[], None]
"""It needs the terminal to itself."""

_WAYS = (
    Option("An API key", "Anthropic, OpenAI, DeepSeek and more"),
    Option("A relay", "any compatible endpoint, by its URL"),
    Option("A ChatGPT plan", "sign in with your browser"),
    Option("A local server", "Ollama, LM Studio, llama.cpp, vLLM"),
)


async def choose_step(page: Page, wiring: Container, problem: str) -> Step | None:
    """None if the user would rather leave."""
    # The lines after the first list the same ways as commands.
    summary = problem.partition("\n")[0].removesuffix(" Do one of these:")
    body = page.wrapped(safe(summary, "dim"), "  ")
    question = Question("How do you want to reach a model?", _WAYS, body, uninvited=True)
    while answer := await page.face.choose(question):
        question = question._replace(uninvited=False)
        steps = (None, _add_relay, partial(_log_in, wiring.startup.auth_file), _add_local_server)
        if step := steps[answer.position] or await _key_step(page, wiring):
            return partial(_attempt, step)
    return None


async def _key_step(page: Page, wiring: Container) -> Step | None:
    from ama.cli.commands.auth import set_key

    known = wiring.models.registry().visible_providers()
    vendors = [p for p in known if p.requires_key and not p.subscription]
    options = [Option(p.id, ", ".join(p.row.get("envKeys", ()))) for p in vendors]
    answer = await page.face.choose(Question("Whose key?", options, searchable=True))
    if answer is None:
        return None
    return partial(set_key, vendors[answer.position].id, auth_file=wiring.startup.auth_file)


def _add_relay() -> None:
    from ama.cli.commands.providers import add

    url = typer.prompt("The relay's base URL")
    add(typer.prompt("A short name for it", default="relay"), base_url=url)


def _log_in(auth_file: str | None) -> None:
    from ama.cli.commands.login import login

    login(auth_file=auth_file)


def _add_local_server() -> None:
    from ama.cli.commands.providers import add

    say("Ollama and LM Studio are found by themselves: start one, load a model, and press Enter.")
    if url := typer.prompt("Or another server's base URL", default="", show_default=False):
        add("local", base_url=url)


def _attempt(step: Step) -> None:
    """A step that fails or is given up leads back to the choice."""
    try:
        say()
        step()
    except AmaError as error:
        note(str(error))
    except (KeyboardInterrupt, typer.Abort, typer.Exit):
        say()
