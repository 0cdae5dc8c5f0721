from typing import Annotated

import typer

from ama.cli.options import AsJson, Concurrency, Limit, Probe, ProbeTimeout, Yes
from ama.cli.output import note, say_json
from ama.cli.startup import open_container, run_online
from ama.domain.errors import AmaError
from ama.domain.relays.probing import ProbeLimits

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
    from ama.cli.views.survey import finding_json
    from ama.domain.relays.channels import SHORT_NAMES
    from ama.domain.units import counted

    limits = ProbeLimits((), limit, limit * len(SHORT_NAMES), concurrency, probe_timeout)
    container, user = open_container(), ConsoleDialogue(yes, tables=not as_json)
    work = container.setup.discover_models()(provider, limits if probe else None, user, write=write)
    found = run_online(container, work)
    report, patch = found.report, found.patch
    if as_json:
        say_json([finding_json(finding) for finding in report.findings])
    if report.nothing_answered:
        raise AmaError("No model answered; the reasons are above.", code="no_models")
    new = counted(len(patch.models), "new model")
    if not report.findings:
        note(f"{provider} lists no model. Check that one is loaded, or open to this key.")
    elif write:
        note(f"Added {new} to {container.config.paths().config_file}.")
    elif patch.models:
        note(f"--write adds {new} to config.json.")
