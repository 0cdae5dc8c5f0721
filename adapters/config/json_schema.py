"""Generates config.schema.json, which ships as data so that no user waits for it.

After a change to the keys, run `python -m tests.support.config_reference`.
"""

import json
from pathlib import Path

from ama.adapters.config.paths import SCHEMA_FILE
from ama.adapters.config.schema import CONFIG
from ama.adapters.sessions.json_schema import PlainGenerator


def config_json_schema() -> str:
    head = {"$schema": PlainGenerator.schema_dialect, "title": "ama's config.json"}
    return json.dumps(head | PlainGenerator().generate(CONFIG.shape), indent=1) + "\n"


def write_config_json_schema() -> None:
    Path(__file__).with_name(SCHEMA_FILE).write_bytes(config_json_schema().encode())
