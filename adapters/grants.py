"""Approvals given for good. They stay with the user's files, where no repository can plant one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as schema

from ama.adapters.config import jsonc
from ama.adapters.files import file_lock, make_private_folder, write_atomically


def _validate(value: Any) -> Any:
    projects = schema.dict_schema(schema.str_schema(), schema.list_schema(schema.str_schema()))
    fields = {"projects": schema.typed_dict_field(projects)}
    SchemaValidator(schema.typed_dict_schema(fields)).validate_python(value)
    return value


@dataclass(frozen=True)
class FileGrants:
    path: Path

    def rules(self, cwd: str) -> Sequence[str]:
        return tuple(self._read()["projects"].get(cwd, ()))

    def add(self, cwd: str, rules: Sequence[str]) -> None:
        make_private_folder(self.path.parent)
        with file_lock(self.path):
            saved = self._read()
            projects = saved["projects"]
            projects[cwd] = list(dict.fromkeys((*projects.get(cwd, ()), *rules)))
            write_atomically(self.path, f"{json.dumps(saved, indent=2)}\n".encode())

    def _read(self) -> Any:
        if not self.path.exists():
            return {"version": 1, "projects": {}}
        return jsonc.load(self.path, _validate)
