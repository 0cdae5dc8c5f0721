from typing import TYPE_CHECKING, Annotated

import typer
from rich.cells import cell_len

from ama.cli.options import AsJson, ProfileFile
from ama.cli.output import say, say_json
from ama.cli.startup import open_container, run_online
from ama.common import exit_codes
from ama.common.columns import ljust
from ama.common.language import current_language, tr, translate
from ama.domain.phrase import translatable

if TYPE_CHECKING:
    from ama.application.models.diagnose import Finding

_LEVELS = translatable({"ok": "ok", "warning": "warning", "error": "error"})


def doctor(
    profile: ProfileFile = None,
    as_json: AsJson = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="First forget what ama learnt from servers' refusals.")
    ] = False,
) -> None:
    """Check the config, the keys and the default model, and say how to mend what is wrong."""
    from dataclasses import asdict

    warnings: list[str] = []
    container = open_container(profile=profile, warn=warnings.append)
    if forget:
        container.models.corrections().clear()
    findings = run_online(container, container.doctor.diagnose_setup()(warnings))
    healthy = all(finding.level != "error" for finding in findings)
    if as_json:
        say_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        _show(findings)
    if not healthy:
        raise typer.Exit(exit_codes.FAILED)


def _show(findings: list["Finding"]) -> None:
    rows = [(each.level, translate(each.topic), translate(each.message)) for each in findings]
    # The language is no finding, because the JSON must not change with it.
    choice = current_language()
    language = tr("{language} (from {source})", language=choice.language, source=choice.source)
    rows.append(("ok", tr("Language"), language))
    width = max(cell_len(topic) for _, topic, _ in rows)
    for level, topic, message in rows:
        lead = f"{ljust(tr(_LEVELS[level]), 7)}  {ljust(topic, width)}  "
        say(lead + message.replace("\n", "\n" + " " * cell_len(lead)))
