"""Regenerates config.schema.json and the key tables of docs/reference/configuration.md."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from ama.adapters.config.paths import SCHEMA_FILE
from ama.adapters.config.profile import PROFILE
from ama.adapters.config.schema import CONFIG
from ama.adapters.sessions.json_schema import PlainGenerator

PAGE = Path(__file__).parents[2] / "docs/reference/configuration.md"
SCHEMA = Path(__file__).parents[2] / "adapters/config" / SCHEMA_FILE
MARKER = "<!-- Generated from here on: python -m tests.support.config_reference -->\n"


def config_json_schema():
    head = {"$schema": PlainGenerator.schema_dialect, "title": "ama's config.json"}
    return json.dumps(head | PlainGenerator().generate(CONFIG.shape), indent=1) + "\n"


def described_keys(schema, prefix="", stop_at=()):
    for name, key in schema.get("properties", {}).items():
        yield prefix + name, key
        if name not in stop_at:
            yield from described_keys(key, f"{prefix}{name}.", stop_at)
            yield from described_keys(key.get("items", {}), f"{prefix}{name}[].", stop_at)


def _kind(key):
    if "anyOf" in key:
        return ", ".join(_kind(option) for option in key["anyOf"] if option.get("type") != "null")
    choices = [key["const"]] if "const" in key else key.get("enum", ())
    return ", ".join(f"`{json.dumps(x).strip(chr(34))}`" for x in choices) or key["type"]


def _table(title, schema, stop_at=()):
    rows = (
        f"| `{path}` | {_kind(key)} | "
        + (f"`{json.dumps(key['default'])}`" if "default" in key else "")
        + f" | {key['description']} |\n"
        for path, key in described_keys(schema, stop_at=stop_at)
    )
    return f"\n### {title}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + "".join(
        rows
    )


def page_with_reference():
    config = json.loads(config_json_schema())
    provider = config["properties"]["providers"]["additionalProperties"]
    keys = provider["properties"]
    tables = (
        _table("config.json", config),
        _table("A provider", provider, stop_at=("compat", "models", "modelOverrides")),
        _table("A channel", keys["channels"]["additionalProperties"], stop_at=("compat",)),
        _table("A model or a model override", keys["models"]["items"], stop_at=("compat",)),
        _table("compat", keys["compat"]),
        _table("A profile", GenerateJsonSchema().generate(PROFILE.shape)),
    )
    return PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + "".join(tables)


if __name__ == "__main__":
    SCHEMA.write_bytes(config_json_schema().encode())
    PAGE.write_bytes(page_with_reference().encode())
