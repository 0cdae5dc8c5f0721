from typing import TYPE_CHECKING

import typer

from ama.cli import exit_codes
from ama.cli.options import AsJson, ProfileFile
from ama.cli.output import say, say_json
from ama.cli.startup import open_container, run_online
from ama.domain.errors import AmaError

if TYPE_CHECKING:
    from ama.application.models.diagnose import Finding


def doctor(
    profile: ProfileFile = None,
    as_json: AsJson = False,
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
    from ama.application.models.diagnose import Finding

    findings: list[Finding] = []

    def warn(message: str) -> None:
        findings.append(Finding("warning", "Files", message))

    container = open_container(profile=profile, warn=warn)
    # Both files are read even if the first is broken, so that one run shows every fault.
    for topic, load, advice in (
        ("Config", container.config.settings, "`ama config edit` opens the config."),
        (
            "Keys",
            container.config.stored_keys,
            "Mend the file, or move it away and run `ama auth set`.",
        ),
    ):
        try:
            load()
        except (AmaError, OSError) as error:
            findings.append(Finding("error", topic, f"{error} {advice}"))
    if any(finding.level == "error" for finding in findings):
        return findings
    path = container.config.paths().config_file
    state = "" if path.exists() else " does not exist; `ama init` creates it, if you want one"
    findings.insert(0, Finding("ok", "Config", f"{path}{state}"))
    resources = container.agent.resource_files()
    for topic, read in (("Hooks", resources.hooks), ("Skills", resources.skills)):
        try:
            read(trusted=False)
        except (AmaError, OSError) as error:
            findings.append(Finding("error", topic, str(error)))
    try:
        findings += run_online(container, container.setup.diagnose()())
    except AmaError as error:
        findings.append(Finding("error", "Config", error.message))
    return findings
