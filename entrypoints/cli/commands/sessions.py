"""`ama sessions` and `ama stats`."""

import shutil
from typing import Annotated, Literal

import typer

from ama.cli.options import AsJson
from ama.cli.output import note, say, say_json, warn
from ama.cli.startup import open_container
from ama.domain.notice import Notice
from ama.domain.phrase import phrase, plural

SessionDir = Annotated[
    str | None, typer.Option("--session-dir", metavar="DIR", help="Where sessions are saved.")
]


def list_sessions(
    everywhere: Annotated[
        bool, typer.Option("--all", help="Include other folders and sub-tasks.")
    ] = False,
    as_json: AsJson = False,
    session_dir: SessionDir = None,
) -> None:
    """List this folder's sessions, last used first."""
    from ama.cli.views.sessions import session_lines

    container = open_container(session_dir=session_dir)
    sessions = container.reports.list_sessions()(None if everywhere else container.startup.cwd)
    if as_json:
        say_json(container.reports.to_json_value()(sessions))
    elif sessions:
        width = shutil.get_terminal_size((120, 24)).columns
        say("\n".join(session_lines(sessions, width, folders=everywhere)))
    else:
        note(
            phrase("No session is saved.")
            if everywhere
            else phrase("No session is saved for this folder. Try --all.")
        )


def show(
    session: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="An id, its start, or a path. Without one, this folder's newest."
        ),
    ] = None,
    cache: Annotated[
        bool, typer.Option("--cache", help="Draw what each request read from the cache.")
    ] = False,
    as_json: AsJson = False,
    session_dir: SessionDir = None,
) -> None:
    """Print a session as Markdown, or its use of the cache."""
    from ama.cli.views.session_cache import cache_lines
    from ama.cli.views.sessions import json_lines
    from ama.domain.conversation.entries import SessionTree
    from ama.domain.report.transcript import markdown

    container = open_container(session_dir=session_dir)
    store = container.reports.session_store()
    path = container.reports.find_session()(session, container.startup.cwd)
    if cache and as_json:
        say_json(container.reports.to_json_value()(container.reports.report_cache()(path)))
    elif cache:
        say("\n".join(cache_lines(container.reports.report_cache()(path))))
    elif as_json:
        for line in json_lines(path, store.read(path), container.reports.to_json_value()):
            say(line)
    else:
        stored = store.read(path)
        say(markdown(stored.header, SessionTree(stored.entries, stored.leaf_id).branch()).rstrip())


def prune(
    older_than: Annotated[
        int, typer.Option(min=0, metavar="DAYS", help="Prune sessions unused for this long.")
    ] = 30,
    as_json: AsJson = False,
    session_dir: SessionDir = None,
) -> None:
    """Move every folder's old sessions to the trash, and empty what has lain there for a week."""
    from ama.application.reports.sessions import GRACE_DAYS

    container = open_container(session_dir=session_dir)
    pruned = container.reports.prune_sessions()(older_than)
    if as_json:
        say_json(container.reports.to_json_value()(pruned))
        return
    if pruned.trashed:
        trash = container.config.paths().sessions_dir / ".trash"
        say(
            phrase(
                "Moved {sessions} to {trash} for {days} days.",
                sessions=_sessions(len(pruned.trashed)),
                trash=trash,
                days=GRACE_DAYS,
            )
        )
    elif not pruned.in_use:
        say(
            plural(
                "No session has gone unused for {count:,} day.",
                "No session has gone unused for {count:,} days.",
                older_than,
            )
        )
    for path in pruned.in_use:
        say(phrase("Kept {path}, which is in use.", path=path))
    if pruned.purged:
        say(phrase("Deleted {sessions} from the trash.", sessions=_sessions(pruned.purged)))
    if pruned.purged_images:
        say(
            plural(
                "Deleted {count:,} pasted image.",
                "Deleted {count:,} pasted images.",
                pruned.purged_images,
            )
        )


def _sessions(count: int) -> str:
    return plural("{count:,} session", "{count:,} sessions", count)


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
        warn(phrase("Skipped {reason}", reason=reason))
    if days := container.reports.price_age().stale_days():
        container.shared.notify()(Notice("old_prices", {"days": days}))
    if as_json:
        say_json(container.reports.to_json_value()(result))
    elif result.total.requests:
        say("\n".join(stats_lines(result)))
    else:
        say(
            phrase("No request is on record for that time.")
            if since
            else phrase("No request is on record yet.")
        )
