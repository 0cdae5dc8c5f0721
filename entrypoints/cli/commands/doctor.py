from typing import TYPE_CHECKING, Annotated

import typer

from ama.cli.options import AsJson, ProfileFile
from ama.cli.output import say, say_json
from ama.cli.startup import open_container, run_online
from ama.common import exit_codes

if TYPE_CHECKING:
    from ama.application.models.diagnose import Finding


def doctor(
    profile: ProfileFile = None,
    as_json: AsJson = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="First forget what ama learnt from servers' refusals.")
    ] = False,
) -> None:
    """Check the config, the keys and the default model, and say how to mend what is wrong."""
    from dataclasses import asdict

    findings = _examine(profile, forget=forget)
    healthy = all(finding.level != "error" for finding in findings)
    if as_json:
        say_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        width = max(len(finding.topic) for finding in findings)
        for finding in findings:
            lead = f"{finding.level:<7}  {finding.topic:<{width}}  "
            say(lead + finding.message.replace("\n", "\n" + " " * len(lead)))
    if not healthy:
        raise typer.Exit(exit_codes.FAILED)


def _examine(profile: str | None, *, forget: bool) -> list["Finding"]:
    from ama.application.models.diagnose import Finding
    from ama.common.presenter import word
    from ama.domain.errors import AmaError

    warnings: list[str] = []
    container = open_container(profile=profile, warn=warnings.append)
    if forget:
        container.models.corrections().clear()
    diagnose = container.setup.diagnose_setup(
        resource_files=container.agent.resource_files, sandbox=container.agent.sandbox, word=word
    )
    findings = run_online(container, diagnose())
    try:
        loaded, unread = container.agent.take_inventory()(container.agent.resources())
    except (AmaError, OSError) as error:
        if not any(str(error) in finding.message for finding in findings):
            findings.append(Finding("error", "Files", str(error)))
    else:
        findings += (Finding("ok", "Loaded", word(notice)) for notice in loaded)
        warnings += map(word, unread)
    return [*findings, *(Finding("warning", "Files", each) for each in dict.fromkeys(warnings))]
