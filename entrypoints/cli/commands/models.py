from typing import Annotated

import typer

from ama.cli.options import AsJson
from ama.cli.output import note, say, say_json
from ama.cli.startup import open_container, run_online


def list_models(
    provider: Annotated[
        str | None, typer.Argument(metavar="[PROVIDER]", help="Only this provider's models.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also those with no key, no tools, or deprecated.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the models that you can use, with their limits and prices."""
    from ama.cli.views.models import model_json, say_models

    listing = open_container().models.list_models()(provider, all=everything)
    if as_json:
        say_json([{**model_json(each.model), "keySource": each.key.source} for each in listing])
    elif listing:
        say_models(listing)
    elif provider:
        note(f"{provider} lists no models. `ama models discover {provider}` asks its server.")
    else:
        note(
            "No provider with a model list has a key. Run `ama auth set PROVIDER` or "
            "`ama providers add`; `ama models list --all` shows every model."
        )


def refresh(
    provider: Annotated[
        str, typer.Option(metavar="ID[,ID]", help="Refresh only these providers.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Fetch the latest limits and prices from models.dev."""
    from dataclasses import asdict

    names = provider.replace(",", " ").split()
    container = open_container()
    changes = run_online(container, container.setup.refresh_metadata()(names))
    if as_json:
        say_json(asdict(changes))
        return
    kept = " Removed models that ship with ama stay known." if changes.removed else ""
    say("\n".join([*changes.lines(), f"Refreshed: {changes.totals()}.{kept}"]))
