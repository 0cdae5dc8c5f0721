"""Working out an endpoint's switches from tables of known hosts and model names."""

import re
from dataclasses import fields
from functools import cache
from typing import Any

from ama.domain.models.model import Api, Compat
from ama.domain.models.provider import Row
from ama.domain.urls import host_of


def inferred_switches(table: Row, dialect: str | None, api: Api, url: str, model_id: str) -> Row:
    """Apply each rule whose conditions all hold, in order. `dialect` is a provider id to trust."""
    dialects = table["dialects"]
    if dialect not in dialects:
        by_url = (name for name, parts in dialects.items() if any(part in url for part in parts))
        dialect = next(by_url, None)
    host = host_of(url)
    switches: dict[str, Any] = {}
    for rule in table["rules"]:
        if (
            rule.get("api", api) == api
            and rule.get("dialect", dialect) == dialect
            and host in rule.get("hosts", (host,))
            and any(part in host for part in rule.get("hostParts", ("",)))
            and re.search(rule.get("model", ""), model_id.lower())
        ):
            switches.update(rule["compat"])
    return switches


def compat_from(switches: Row) -> Compat:
    """From the camel case of config.json."""
    names = _field_names()
    values: dict[str, Any] = {
        names[key.lower()]: tuple(value) if isinstance(value, list) else value
        for key, value in switches.items()
        if key.lower() in names
    }
    return Compat(**values)


@cache
def _field_names() -> dict[str, str]:
    return {field.name.replace("_", ""): field.name for field in fields(Compat)}
