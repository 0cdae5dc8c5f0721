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
    model, usual_raw = "unknown", None
    usual: CacheRecord | None = None
    for data in lines.records(b'"usage"', starts=(b'{"type":"model_change"',), parse=_parse):
        entry_type = data.get("type")
        if entry_type == "model_change":
            model = f"{data.get('provider')}/{data.get('modelId')}"
        source = data.get("message") if entry_type == "message" else data
        if entry_type not in _BILLED_TYPES or type(source) is not dict:
            continue
        if not (usage := source.get("usage")):
            continue
        if type(usage) is not Usage:
            usage = from_json_value(Usage, usage, "usage")
        usage = usage.with_estimate()
        # A summary names no model: it is written by the one in use.
        model = f"{source.get('provider')}/{source['model']}" if "model" in source else model
        # A finished reply without counts was billed all the same, at a price that is unknown.
        if source.get("stopReason") in _UNFINISHED and not usage.is_billed:
            continue
        kind = REPLY if entry_type == "message" else str(data.get("kind", SUMMARY))
        sent_at = source.get("timestamp")
        if type(sent_at) is not int or not 0 < sent_at < LAST_MS:
            sent_at = epoch_ms(data.get("timestamp"))
        # Between misses, nearly every reply repeats one record.
        raw, record = source.get("cache"), usual
        if raw != usual_raw:
            record = from_json_value(CacheRecord, raw, "cache") if raw else None
            if not (record and (record.miss or record.after_pause)):
                usual_raw, usual = raw, record
        yield BilledRequest(str(data.get("id")), kind, sent_at, model, usage, record)


def _parse(line: bytes) -> dict[str, Any]:
    """As `parse_line`, but a sound reply comes without its content, and with its usage decoded."""
    try:
        reply: dict[str, Any] = _reply_validator().validate_json(line)
    except ValidationError:
        return parse_line(line)
    return reply


@cache
def _reply_validator() -> SchemaValidator:
    as_it_is = core.typed_dict_field(core.any_schema())
    output_path: list[str | int] = ["usage", "output"]
    message = {
        **dict.fromkeys(("provider", "model", "stopReason", "timestamp"), as_it_is),
        "usage": core.typed_dict_field(stored_schema(Usage)),
        "cache": core.typed_dict_field(core.any_schema(), required=False),
        # An empty `usage` is no bill, but once decoded it would look like one of no tokens.
        "output": core.typed_dict_field(core.any_schema(), validation_alias=output_path),
    }
    entry = {
        "type": core.typed_dict_field(core.literal_schema(["message"])),
        **dict.fromkeys(("id", "timestamp"), as_it_is),
        "message": core.typed_dict_field(core.typed_dict_schema(message)),
    }
    return SchemaValidator(core.typed_dict_schema(entry))
