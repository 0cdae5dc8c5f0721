"""What looks at saved sessions in bulk. A conversation loads none of it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dependency_injector import providers

from ama.application.ports.clock import Clock
from ama.application.ports.notices import Warn
from ama.container.sessions import SessionsWiring
from ama.domain.config import Paths
from ama.domain.settings import CacheSettings

if TYPE_CHECKING:
    from ama.application.list_sessions import ListSessions
    from ama.application.ports.session_archive import SessionArchive, SessionTrash
    from ama.application.prune_sessions import PruneSessions
    from ama.application.report_cache import ReportCache
    from ama.application.report_spend import ReportSpend


def _session_archive(root: Path) -> "SessionArchive":
    from ama.adapters.sessions.archive import FileSessionArchive

    return FileSessionArchive(root)


def _session_trash(paths: Paths) -> "SessionTrash":
    from ama.adapters.sessions.trash import FileSessionTrash

    return FileSessionTrash(paths.sessions_dir, paths.data_dir)


def _list_sessions(archive: "SessionArchive", warn: Warn) -> "ListSessions":
    from ama.application.list_sessions import ListSessions

    return ListSessions(archive, warn)


def _prune_sessions(
    archive: "SessionArchive", trash: "SessionTrash", clock: Clock
) -> "PruneSessions":
    from ama.application.prune_sessions import PruneSessions

    return PruneSessions(archive, trash, clock)


def _report_spend(archive: "SessionArchive", cache: CacheSettings, clock: Clock) -> "ReportSpend":
    from ama.application.report_spend import ReportSpend

    return ReportSpend(archive, cache, clock)


def _report_cache(archive: "SessionArchive", cache: CacheSettings) -> "ReportCache":
    from ama.application.report_cache import ReportCache

    return ReportCache(archive, cache)


def _to_json_value() -> Callable[[object], Any]:
    from ama.adapters.sessions.codec import to_json_value

    return to_json_value


class ReportsWiring(SessionsWiring):
    session_archive = providers.Singleton(
        _session_archive, SessionsWiring.paths.provided.sessions_dir
    )
    session_trash = providers.Singleton(_session_trash, SessionsWiring.paths)
    list_sessions = providers.Factory(
        _list_sessions, session_archive, SessionsWiring.launch.provided.warn
    )
    prune_sessions = providers.Factory(
        _prune_sessions, session_archive, session_trash, SessionsWiring.clock
    )
    report_spend = providers.Factory(
        _report_spend, session_archive, SessionsWiring.settings.provided.cache, SessionsWiring.clock
    )
    report_cache = providers.Factory(
        _report_cache, session_archive, SessionsWiring.settings.provided.cache
    )
    to_json_value = providers.Singleton(_to_json_value)
