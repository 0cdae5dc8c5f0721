"""The commands that the terminal offers on a first run, when there is no model yet."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ama.cli.output import note, say
from ama.common.language import tr
from ama.domain.errors import AmaError
from ama.domain.phrase import phrase
from ama.domain.value import value


@contextmanager
def _attempt() -> Iterator[None]:
    """A step that fails or is given up leads back to the choice."""
    try:
        say()
        yield
    except AmaError as error:
        note(str(error))
    except (KeyboardInterrupt, typer.Abort, typer.Exit):
        say()


@value
class SetupCommands:
    auth_file: str | None

    @_attempt()
    def add_key(self, provider_id: str) -> None:
        from ama.cli.commands.auth import set_key

        set_key(provider_id, auth_file=self.auth_file)

    @_attempt()
    def add_relay(self) -> None:
        url = typer.prompt(tr("The relay's base URL"))
        _connect(typer.prompt(tr("A short name for it"), default="relay"), url, offer_probe=True)

    @_attempt()
    def log_in(self) -> None:
        from ama.cli.commands.login import login

        login(auth_file=self.auth_file)

    @_attempt()
    def add_local_server(self) -> None:
        say(phrase("To use Ollama or LM Studio, start it with a model and press Enter."))
        if url := typer.prompt(tr("Or another server's base URL"), default="", show_default=False):
            _connect("local", url, offer_probe=False)


def _connect(name: str, url: str, *, offer_probe: bool) -> None:
    from ama.application.relays.add_provider import Server
    from ama.application.relays.extend_provider import AddOptions
    from ama.cli.commands.providers import connect
    from ama.cli.relay_dialogue import FirstRunDialogue
    from ama.domain.relays.probing import ProbeLimits

    options = AddOptions(ProbeLimits() if offer_probe else None)
    connect(Server(name, url), options, FirstRunDialogue(yes=False))
