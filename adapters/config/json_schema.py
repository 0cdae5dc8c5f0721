"""Generates config.schema.json, which ships as data so that no user waits for it.

After a change to the keys, run `python -m tests.support.config_reference`.
"""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ama.adapters.config.paths import SCHEMA_FILE
from ama.adapters.config.schema import CONFIG


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def config_json_schema() -> str:
    head = {"$schema": _Generator.schema_dialect, "title": "ama's config.json"}
    return json.dumps(head | _Generator().generate(CONFIG.shape), indent=1) + "\n"


def write_config_json_schema() -> None:
    Path(__file__).with_name(SCHEMA_FILE).write_bytes(config_json_schema().encode())
