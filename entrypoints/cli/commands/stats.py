"""`ama stats`."""

from typing import Annotated, Literal

import typer

from ama.cli.commands.sessions import SessionDir
from ama.cli.options import AsJson
from ama.cli.output import say, say_json, warn
from ama.cli.startup import open_container


def stats(
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A date (2026-10-01) or an age (12h, 7d, 4w)."),
    ] = None,
    by: Annotated[Literal["day", "model", "project"], typer.Option(help="How to group.")] = "day",
    as_json: AsJson = False,
    session_dir: SessionDir = None,
) -> None:
    """Show what was spent, what misses lost, and which cache settings would cost least."""
    from ama.cli.views.stats import stats_lines

    container = open_container(session_dir=session_dir)
    result = container.reports.report_spend()(by, since)
    for reason in result.skipped:
        warn(f"Skipped {reason}")
    if as_json:
        say_json(container.reports.to_json_value()(result))
    elif result.total.requests:
        say("\n".join(stats_lines(result)))
    else:
        say("No request is on record" + (" for that time." if since else " yet."))
