from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as schema

from ama.adapters.config import jsonc

_NOT_ACTIONS = ("$schema", "version")


def read_keybindings(path: Path) -> Mapping[str, Sequence[str]]:
    try:
        return jsonc.load(path, _validate)
    except FileNotFoundError:
        return {}


def _validate(value: Any) -> Mapping[str, Sequence[str]]:
    if isinstance(value, dict):
        value = {action: keys for action, keys in value.items() if action not in _NOT_ACTIONS}
    keys = schema.no_info_before_validator_function(
        lambda given: [given] if isinstance(given, str) else given,
        schema.list_schema(schema.str_schema()),
    )
    validator = SchemaValidator(schema.dict_schema(schema.str_schema(), keys))
    bindings: Mapping[str, Sequence[str]] = validator.validate_python(value)
    return bindings
