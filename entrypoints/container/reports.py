from collections.abc import Sequence
from typing import Any

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Object, Singleton

from ama.adapters.processes import map_files
from ama.adapters.sessions.archive import FileSessionArchive
from ama.adapters.sessions.codec import to_json_value
from ama.adapters.sessions.store import FileSessionStore
from ama.adapters.sessions.totals_file import TotalsFile
from ama.adapters.sessions.trash import FileSessionTrash
from ama.application.models.price_age import PriceAge
from ama.application.reports.sessions import FindSession, ListSessions, PruneSessions
from ama.application.reports.spending import ReportCache, ReportSpend, SumSessions


def _json_schemas(hints: Sequence[Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    from ama.adapters.sessions.json_schema import json_schemas

    return json_schemas(hints)


class Reports(containers.DeclarativeContainer):
    """What looks at saved sessions in bulk."""

    shared = DependenciesContainer()
    config = DependenciesContainer()

    _sessions_dir = config.paths.provided.sessions_dir

    session_store = Singleton(FileSessionStore, _sessions_dir, shared.secrets, shared.warn)
    archive = Singleton(FileSessionArchive, _sessions_dir)
    trash = Singleton(FileSessionTrash, _sessions_dir, config.paths.provided.data_dir)
    _cache_settings = config.settings.provided.cache
    _totals_path = config.paths.provided.data_dir.joinpath.call("stats-cache.jsonl")
    totals = Factory(TotalsFile, _totals_path, _cache_settings)

    find_session = Factory(FindSession, session_store)
    list_sessions = Factory(ListSessions, archive, shared.notify)
    sum_sessions = Factory(SumSessions, archive)
    prune_sessions = Factory(PruneSessions, archive, trash, shared.clock)
    report_spend = Factory(
        ReportSpend, archive, totals, _cache_settings, shared.clock, map_all=map_files
    )
    report_cache = Factory(ReportCache, archive, _cache_settings)
    price_age = Factory(PriceAge, config.catalog.provided.fetched_at_s, shared.clock)
    to_json_value = Object(to_json_value)
    json_schemas = Factory(_json_schemas)
