"""The protocol as one JSON Schema, made from the code that speaks it."""

from typing import Any, get_args, get_origin, get_type_hints

from pydantic.alias_generators import to_pascal
from pydantic.json_schema import models_json_schema

from ama.application.events import Event
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.rpc.commands import METHODS, NOT_IMPLEMENTED
from ama.rpc.later import Later
from ama.rpc.parameters import parameters_model
from ama.rpc.replies import Failure, Hello

Schema = dict[str, Any]
_ID = {"id": {"type": "string"}}


def protocol_schema() -> Schema:
    hints = [Hello, Failure, Event, *map(_result_type, METHODS)]
    schemas, definitions = Container(StartupOptions()).reports.json_schemas(hints)
    hello, failure, event, *results = schemas
    responses = {
        f"{to_pascal(name)}Response": _success(name, result)
        for name, result in zip(METHODS, results, strict=True)
    }
    commands = _commands()
    unbuilt = {"type": {"enum": sorted(NOT_IMPLEMENTED)}, **_ID}
    lines = {
        "Command": {
            "anyOf": [
                *(_ref(parameters_model(method).__name__) for method in METHODS.values()),
                {"description": "Answered with not_implemented.", **_object(unbuilt, "type")},
            ]
        },
        "Response": {"anyOf": [*map(_ref, responses), failure]},
        "Event": event,
        "Output": {"anyOf": [hello, _ref("Response"), _ref("Event")]},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"ama RPC protocol, version {Hello().protocol_version}",
        "description": "One line: a Command on ama's stdin, or an Output on its stdout.",
        "anyOf": [_ref("Command"), _ref("Output")],
        "$defs": {**lines, **commands, **responses, **definitions},
    }


def _commands() -> dict[str, Schema]:
    models = {name: parameters_model(method) for name, method in METHODS.items()}
    _, whole = models_json_schema([(model, "validation") for model in models.values()])
    definitions: dict[str, Schema] = whole["$defs"]
    for name, model in models.items():
        own = definitions[model.__name__]
        properties = {"type": {"const": name}, **_ID, **own["properties"]}
        own |= _object(properties, "type", *own.get("required", ()))
    return definitions


def _result_type(name: str) -> Any:
    hint = get_type_hints(METHODS[name])["return"]
    later = [each for each in (hint, *get_args(hint)) if get_origin(each) is Later]
    return get_args(later[0])[0] if later else hint


def _success(name: str, data: Schema) -> Schema:
    fixed = {"type": "response", "command": name, "success": True}
    properties = {key: {"const": value} for key, value in fixed.items()}
    return _object({**properties, **_ID, "data": data}, *fixed, "data")


def _object(properties: Schema, *required: str) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
