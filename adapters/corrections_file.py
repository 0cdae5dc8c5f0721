"""`corrections.json`: what servers have refused, kept so that no later run is refused again."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ama.adapters.files import file_lock, make_private_folder, read_user_text, write_atomically
from ama.domain.errors import AmaError
from ama.domain.models.failure import Correction, Remedy
from ama.domain.phrase import phrase
from ama.domain.value import component

FILE_NAME = "corrections.json"
_VERSION = 1
_LOCK_WAIT_S = 1.0


@component
class CorrectionsFile:
    path: Path
    now: Callable[[], float]
    warn: Callable[[str], None]
    _known: list[Correction] | None = None

    def current(self) -> Sequence[Correction]:
        if self._known is None:
            self._known = []
            try:
                self._known = self._read()
            except (OSError, AmaError) as error:
                self.warn(phrase("ama goes on without its corrections: {error}", error=error))
        return [each for each in self._known if each.expires_at > self.now()]

    def add(self, correction: Correction) -> None:
        self._known = self._with(correction, self.current())
        try:
            make_private_folder(self.path.parent)
            with file_lock(self.path, _LOCK_WAIT_S):
                rows = [_row(each) for each in self._with(correction, self._read())]
                text = json.dumps({"version": _VERSION, "corrections": rows}, indent=2)
                write_atomically(self.path, f"{text}\n".encode(), mode=0o600)
        except (OSError, AmaError) as error:
            self.warn(
                phrase(
                    "A correction holds only until ama exits, as it cannot be saved: {error}",
                    error=error,
                )
            )

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
        self._known = []

    def _with(self, new: Correction, known: Sequence[Correction]) -> list[Correction]:
        kept = (old for old in known if old.expires_at > self.now() and not new.replaces(old))
        return [*kept, new]

    def _read(self) -> list[Correction]:
        try:
            document = json.loads(read_user_text(self.path))
            if document["version"] != _VERSION:
                raise ValueError("another version")
            return [_correction(row) for row in document["corrections"]]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            message = phrase(
                "{path} cannot be read. `ama doctor --forget` deletes it.", path=self.path
            )
            raise AmaError(message, code="bad_corrections") from None


def _row(correction: Correction) -> dict[str, Any]:
    remedy = correction.remedy
    return {
        "url": correction.url,
        "api": correction.api,
        "model": correction.model_id,
        "kind": remedy.kind,
        "subject": remedy.subject,
        "value": remedy.value,
        "expiresAt": round(correction.expires_at * 1000),
    }


def _correction(row: dict[str, Any]) -> Correction:
    remedy = Remedy(str(row["kind"]), str(row["subject"]), row["value"])
    if not remedy.is_sound:
        raise ValueError("an unsound correction")
    url, api, model_id = str(row["url"]), str(row["api"]), str(row["model"])
    return Correction(url, api, model_id, remedy, int(row["expiresAt"]) / 1000)
