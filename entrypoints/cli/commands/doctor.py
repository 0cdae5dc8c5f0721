from typing import TYPE_CHECKING, Annotated

import typer

from ama.cli import exit_codes
from ama.cli.output import say, say_json
from ama.domain.errors import AmaError

if TYPE_CHECKING:
    from ama.application.models.diagnose import Finding


def doctor(
    profile: Annotated[str | None, typer.Option(help="Check this profile too.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check the config, the keys and the default model, and say how to mend what is wrong."""
    from dataclasses import asdict

    findings = _examine(profile)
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


def _examine(profile: str | None) -> list["Finding"]:
    import asyncio

    from ama.application.models.diagnose import Finding
    from ama.container.base import Launch
    from ama.container.models import ModelsWiring

    findings: list[Finding] = []

    def warn(message: str) -> None:
        findings.append(Finding("warning", "Files", message))

    wiring = ModelsWiring(launch=Launch(warn=warn, profile=profile))
    # Both files are read even if the first is broken, so that one run shows every fault.
    for topic, load, advice in (
        ("Config", wiring.settings, "`ama config edit` opens the config."),
        ("Keys", wiring.stored_keys, "Mend the file, or move it away and run `ama auth set`."),
    ):
        try:
            load()
        except (AmaError, OSError) as error:
            findings.append(Finding("error", topic, f"{error} {advice}"))
    if any(finding.level == "error" for finding in findings):
        return findings
    path = wiring.paths().config_file
    state = "" if path.exists() else " does not exist; `ama init` creates it, if you want one"
    findings.insert(0, Finding("ok", "Config", f"{path}{state}"))
    try:
        findings += asyncio.run(wiring.diagnose()())
    except AmaError as error:
        findings.append(Finding("error", "Config", f"{error} `ama config edit` opens the config."))
    return findings
