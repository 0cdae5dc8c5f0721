"""Which session a user means by an id, or by the start of one."""

from collections.abc import Mapping

from ama.domain.errors import SessionError

_MOST_NAMED = 5


def pick_session(name: str, paths_by_id: Mapping[str, str]) -> str | None:
    if name in paths_by_id:
        return paths_by_id[name]
    ids = sorted(session_id for session_id in paths_by_id if name and session_id.startswith(name))
    if len(ids) > 1:
        named = ", ".join(ids[:_MOST_NAMED]) + (", …" if len(ids) > _MOST_NAMED else "")
        raise SessionError(
            f"{len(ids)} session ids start with '{name}': {named}. Give more of the id.",
            code="session_ambiguous",
        )
    return paths_by_id[ids[0]] if ids else None
