"""Sessions as a listing, and one session as JSON."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len

from ama.application.ports.session_archive import SessionSummary
from ama.application.ports.sessions import StoredSession
from ama.cli.views.figures import cell, local_time
from ama.common.language import tr

_SHORT_ID = 8
_FOLDER = 24
_LEAST_TOPIC = 20


def session_lines(
    sessions: Sequence[SessionSummary], width: int, *, folders: bool
) -> Iterator[str]:
    starts = Counter(session.id[:_SHORT_ID] for session in sessions)
    ids = [_short(s.id) if starts[s.id[:_SHORT_ID]] == 1 else s.id for s in sessions]
    id_width = max(2, *map(cell_len, ids))

    def row(session_id: str, used: str, folder: str, topic: str) -> str:
        start = f"{cell(session_id, id_width)}  {cell(used, 16)}  "
        start += f"{cell(folder, _FOLDER, keep_end=True)}  " if folders else ""
        return (start + cell(topic, max(_LEAST_TOPIC, width - cell_len(start)))).rstrip()

    yield row("ID", tr("LAST USED"), tr("FOLDER"), tr("NAME OR FIRST PROMPT"))
    for session_id, session in zip(ids, sessions, strict=True):
        topic = session.name or session.first_prompt
        if session.is_subtask:
            topic = tr("(sub-task) {topic}", topic=topic)
        yield row(session_id, local_time(session.modified_at), session.cwd, topic)


def json_lines(
    path: str, session: StoredSession, as_data: Callable[[object], object]
) -> Iterator[str]:
    """One JSON object, an entry to a line, so that a large session is never held twice."""
    start = {"path": path, "header": as_data(session.header), "leafId": session.leaf_id}
    yield f'{json.dumps(start).removesuffix("}")}, "entries": ['
    for number, entry in enumerate(session.entries, 1):
        yield f"  {json.dumps(as_data(entry))}{',' if number < len(session.entries) else ''}"
    yield "]}"


def _short(session_id: str) -> str:
    """The start of a UUID is enough to name it. An id that the user chose stays whole."""
    return session_id[:_SHORT_ID] if re.fullmatch(r"[0-9a-f-]{36}", session_id) else session_id
