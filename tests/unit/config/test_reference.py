"""The shipped schema and the manual say what the code does."""

import json
import re
from importlib.resources import files

import jsonschema

from ama.adapters.config.layers import VARIABLES
from ama.adapters.config.schema import CONFIG
from tests.support.config_reference import (
    PAGE,
    config_json_schema,
    described_keys,
    page_with_reference,
)

REGENERATE = "run: python -m tests.support.config_reference"


def test_the_shipped_schema_is_current():
    shipped = files("ama.adapters.config").joinpath("config.schema.json").read_text()
    assert json.loads(shipped) == json.loads(config_json_schema()), REGENERATE


def test_the_manual_is_current():
    page = PAGE.read_text(encoding="utf-8")
    assert page == page_with_reference(), REGENERATE
    assert not [variable for variable in VARIABLES if variable not in page]


def test_every_key_has_a_description():
    keys = dict(described_keys(json.loads(config_json_schema())))
    assert keys["retry.maxRetries"]["default"] == 3
    assert not [path for path, key in keys.items() if not key["description"]]


def test_editors_and_ama_agree_on_the_manuals_example():
    example = json.loads(re.search(r"```json\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1])
    editor = jsonschema.Draft202012Validator(json.loads(config_json_schema()))
    assert CONFIG.check(example, "example") == example
    assert editor.is_valid(example)
    assert not editor.is_valid({"providers": {"r": {"baseURL": "https://r.example"}}})
