"""`ama models list`, `refresh` and `discover`."""

from typing import Annotated

import typer

from ama.cli.options import AsJson, Concurrency, Limit, Probe, ProbeTimeout, Yes
from ama.cli.output import note, say_json
from ama.cli.startup import open_container, run_online
from ama.domain.errors import AmaError
from ama.domain.phrase import phrase, plural
from ama.domain.relays.probing import ProbeLimits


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
        note(
            phrase(
                "{provider} lists no models. `ama models discover {provider}` asks its server.",
                provider=provider,
            )
        )
    else:
        note(
            phrase(
                "No provider with a model list has a key. Run `ama auth set PROVIDER` or `ama "
                "providers add`; `ama models list --all` shows every model."
            )
        )


def refresh(
    provider: Annotated[
        str, typer.Option(metavar="ID[,ID]", help="Refresh only these providers.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Fetch the latest limits and prices from models.dev."""
    from dataclasses import asdict

    from ama.cli.views.models import say_changes

    names = provider.replace(",", " ").split()
    container = open_container()
    changes = run_online(container, container.setup.refresh_metadata()(names))
    if as_json:
        say_json(asdict(changes))
        return
    say_changes(changes)


_USUAL = ProbeLimits()


def discover(
    provider: Annotated[
        str, typer.Argument(metavar="PROVIDER", help="The provider whose server to ask.")
    ],
    probe: Probe = False,
    write: Annotated[
        bool, typer.Option("--write", help="Add the new models to config.json.")
    ] = False,
    limit: Limit = _USUAL.models,
    concurrency: Concurrency = _USUAL.concurrency,
    probe_timeout: ProbeTimeout = _USUAL.timeout_ms,
    as_json: AsJson = False,
    yes: Yes = False,
) -> None:
    """Ask a provider's server which models it has."""
    from ama.cli.relay_dialogue import ConsoleDialogue
    from ama.cli.views.survey import result_json
    from ama.domain.relays.channels import SHORT_NAMES

    limits = ProbeLimits((), limit, limit * len(SHORT_NAMES), concurrency, probe_timeout)
    container, user = open_container(), ConsoleDialogue(yes, tables=not as_json)
    work = container.setup.discover_models()(provider, limits if probe else None, user, write=write)
    found = run_online(container, work)
    report, patch = found.report, found.patch
    if as_json:
        say_json([result_json(result) for result in report.results])
    if report.nothing_answered:
        raise AmaError(phrase("No model answered; the reasons are above."), code="no_models")
    new = plural("{count:,} new model", "{count:,} new models", len(patch.models))
    if not report.results:
        note(
            phrase(
                "{provider} lists no model. Check that one is loaded, or open to this key.",
                provider=provider,
            )
        )
    elif write:
        note(phrase("Added {new} to {file}.", new=new, file=container.config.paths().config_file))
    elif patch.models:
        note(phrase("--write adds {new} to config.json.", new=new))
