from typing import Annotated

import typer

from ama.cli.options import AsJson, ProfileFile, Trust
from ama.cli.output import say_json
from ama.cli.startup import open_container, run_online
from ama.common import exit_codes


def doctor(
    profile: ProfileFile = None,
    trust: Trust = False,
    as_json: AsJson = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="First forget what ama learnt from servers' refusals.")
    ] = False,
) -> None:
    """Check the config, the keys and the default model, and say how to mend what is wrong."""
    from ama.cli.views.doctor import finding_json, say_findings
    from ama.terminal.keys import Keymap

    warnings: list[str] = []
    container = open_container(profile=profile, trust=trust or None, warn=warnings.append)
    if forget:
        container.models.corrections().clear()
    diagnose = container.doctor.diagnose_setup(
        load_keymap=lambda: Keymap(container.terminal.read_keybindings()())
    )
    findings = run_online(container, diagnose(warnings))
    healthy = all(finding.level != "error" for finding in findings)
    if as_json:
        say_json({"ok": healthy, "findings": [finding_json(finding) for finding in findings]})
    else:
        say_findings(findings)
    if not healthy:
        raise typer.Exit(exit_codes.FAILED)
