"""chatgpt-host.json: the host id, and the client that each issuer has registered for it."""

import uuid
from pathlib import Path
from typing import Any

from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.json_file import OwnFile
from ama.adapters.config.shapes import NAME, VERSION, key, record, table, text_like
from ama.adapters.config.splice import JsonEdit
from ama.domain.phrase import phrase

_HOST_ID = text_like(
    "urn:uuid:[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    phrase("should be urn:uuid: and a UUID; remove it to get a new one"),
)
_FORMAT = FileFormat(
    record(
        version=VERSION,
        hostId=key(_HOST_ID, "Names this installation to the issuer."),
        clients=key(table(NAME, NAME), "The issued client id, by issuer."),
    )
)


class FileInstallation:
    """The `Installation` port, on a file in the data folder."""

    def __init__(self, data_dir: Path) -> None:
        self._file = OwnFile(data_dir / "chatgpt-host.json", _FORMAT)

    def host_id(self) -> str:
        def add_one(values: dict[str, Any]) -> list[JsonEdit]:
            return [] if "hostId" in values else [JsonEdit("set", ("hostId",), uuid.uuid4().urn)]

        if "hostId" not in self._file.read():
            self._file.update(add_one)
        return str(self._file.read()["hostId"])

    def client_id(self, issuer: str) -> str | None:
        clients: dict[str, str] = self._file.read().get("clients", {})
        return clients.get(issuer)

    def keep_client_id(self, issuer: str, client_id: str) -> None:
        self._file.update(lambda _: [JsonEdit("set", ("clients", issuer), client_id)])
