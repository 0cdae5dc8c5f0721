"""Reads the requests that a session paid for, and builds nothing else of it."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from ama.adapters.sessions.decoding import (
    LAST_MS,
    epoch_ms,
    from_json_value,
    parse_line,
    stored_schema,
)
from ama.adapters.sessions.reading import SessionLines
from ama.domain.cache.record import CacheRecord
from ama.domain.report.bill import REPLY, SUMMARY, BilledRequest
from ama.domain.usage import Usage

_BILLED_TYPES = ("message", "usage", "compaction", "branch_summary")
_UNFINISHED = (None, "error", "aborted")


def billed_requests(lines: SessionLines) -> Iterator[BilledRequest]:
    # A summary names no model: it is written by the one in use.
    model = "unknown"
    for found in lines.parsed(_parse, b'"usage"', starts=(b'{"type":"model_change"',)):
        if isinstance(found, BilledRequest):
            model = found.model
            yield found
        elif found.get("type") == "model_change":
            model = f"{found.get('provider')}/{found.get('modelId')}"
        elif source := _with_usage(found):
            model = f"{source.get('provider')}/{source['model']}" if "model" in source else model
            if request := _request(found, source, model):
                yield request


def _parse(line: bytes) -> BilledRequest | dict[str, Any]:
    """Nearly every billed line is a finished reply, which is read without building its content."""
    try:
        reply = _finished_reply().validate_json(line)
    except ValidationError:
        return parse_line(line)
    model, usage = f"{reply['provider']}/{reply['model']}", reply["usage"].with_estimate()
    return BilledRequest(reply["id"], REPLY, reply["sent_at"], model, usage, reply.get("cache"))


@cache
def _finished_reply() -> SchemaValidator:
    def at(path: str, schema: core.CoreSchema, *, required: bool = True) -> core.TypedDictField:
        keys: list[str | int] = [*path.split(".")]
        return core.typed_dict_field(schema, required=required, validation_alias=keys)

    text = core.str_schema(strict=True)
    fields = {
        "type": at("type", core.literal_schema(["message"])),
        "id": at("id", text),
        "provider": at("message.provider", text),
        "model": at("message.model", text),
        "stop": at("message.stopReason", core.literal_schema(["stop", "toolUse"])),
        "sent_at": at("message.timestamp", core.int_schema(gt=0, lt=LAST_MS, strict=True)),
        "usage": at("message.usage", stored_schema(Usage)),
        # An empty `usage` is no bill, but once decoded it would look like one of no tokens.
        "output": at("message.usage.output", core.any_schema()),
        "cache": at("message.cache", stored_schema(CacheRecord), required=False),
    }
    return SchemaValidator(core.typed_dict_schema(fields))


def _with_usage(entry: dict[str, Any]) -> dict[str, Any] | None:
    """The entry or its message, whichever says what was used."""
    source = entry.get("message") if entry.get("type") == "message" else entry
    is_billable = entry.get("type") in _BILLED_TYPES and type(source) is dict
    return source if is_billable and source and source.get("usage") else None


def _request(entry: dict[str, Any], source: dict[str, Any], model: str) -> BilledRequest | None:
    usage = from_json_value(Usage, source["usage"], "usage").with_estimate()
    # A finished reply without counts was billed all the same, at a price that is unknown.
    if source.get("stopReason") in _UNFINISHED and not usage.is_billed:
        return None
    kind = REPLY if entry["type"] == "message" else str(entry.get("kind", SUMMARY))
    sent_at = source.get("timestamp")
    if type(sent_at) is not int or not 0 < sent_at < LAST_MS:
        sent_at = epoch_ms(entry.get("timestamp"))
    record = from_json_value(CacheRecord, raw, "cache") if (raw := source.get("cache")) else None
    return BilledRequest(str(entry.get("id")), kind, sent_at, model, usage, record)
