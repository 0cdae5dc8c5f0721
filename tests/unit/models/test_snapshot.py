import json
import shutil

import pytest

from ama.adapters.catalog.bundled import DATA_DIR, BundledCatalog, is_entry
from ama.adapters.catalog.maintain import redundant_fields, renew_snapshot
from ama.adapters.catalog.models_dev import trim
from ama.domain.errors import AmaError
from tests.support.catalog import CATALOG, Models
from tests.support.models_dev import api_json, upstream_model


def test_the_snapshot_is_small_sound_and_covers_25_vendors():
    assert sum(path.stat().st_size for path in (DATA_DIR / "snapshot").iterdir()) <= 300_000
    assert len(CATALOG.vendors()) == 25
    for vendor in CATALOG.vendors():
        assert CATALOG.snapshot_rows(vendor)
        assert all(map(is_entry, CATALOG.snapshot_rows(vendor).values()))


def test_no_catalog_repeats_the_snapshot():
    assert list(redundant_fields()) == []


def test_every_catalog_model_has_a_window_and_a_price():
    registry = Models().registry
    for provider in registry.visible_providers():
        for model_id in registry.listed_ids(provider):
            model = registry.model(provider, model_id)
            assert model.context_window, model.ref
            assert model.prices, model.ref


def test_trimming_keeps_what_a_relay_may_serve_and_flags_it():
    models = {
        "a/old": upstream_model(status="deprecated", tool_call=False),
        "a/tiered": upstream_model(cost={"input": 1, "context_over_200k": {"input": 2}}),
        "a/paints": upstream_model(modalities={"input": ["text"], "output": ["image"]}),
        "a/no-window": upstream_model(limit={"context": 0}),
        "a/odd": upstream_model(cost={"input": "cheap"}),
        "a/odder": [],
    }
    trimmed = trim(api_json(v=models, unwanted=models), ["v"])

    assert {vendor: [*kept] for vendor, kept in trimmed.items()} == {"v": ["a/old", "a/tiered"]}
    assert trimmed["v"]["a/old"].items() >= {"status": "deprecated", "toolCall": False}.items()
    assert trimmed["v"]["a/tiered"]["cost"]["tiers"] == [{"inputTokensAbove": 200000, "input": 2}]


@pytest.fixture
def data_dir(tmp_path):
    return shutil.copytree(DATA_DIR, tmp_path / "data")


def every_vendor(**models):
    return api_json(**{v: {"qwen/m": upstream_model()} for v in CATALOG.vendors()} | models)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json")}


def test_the_same_data_leaves_every_byte_as_it_was(data_dir):
    assert "**needs-review**" in renew_snapshot(every_vendor(), "2030-01-01T00:00:00Z", data_dir)
    before = contents(data_dir)

    summary = renew_snapshot(every_vendor(), "2031-01-01T00:00:00Z", data_dir)

    assert contents(data_dir) == before
    assert summary.strip() == "models.dev snapshot: 0 added, 0 removed, 0 changed."


def test_an_override_that_upstream_adopts_is_pruned_unless_it_gives_a_reason(data_dir):
    entries = [
        {"id": "a", "contextWindow": 100_000, "maxTokens": 7, "cost": {"output": 2}},
        {"id": "b", "contextWindow": 100_000, "_reason": "pinned"},
    ]
    path = data_dir / "catalogs" / "xai.json"
    path.write_text(json.dumps({"models": entries}))
    body = every_vendor(xai={"a": upstream_model(), "b": upstream_model()})

    summary = renew_snapshot(body, "2030-01-01T00:00:00Z", data_dir)

    assert json.loads(path.read_text())["models"] == [{"id": "a", "maxTokens": 7}, entries[1]]
    assert "pruned   xai/a: contextWindow" in summary


def test_data_that_lacks_a_vendor_changes_nothing(data_dir):
    before = contents(data_dir)
    with pytest.raises(AmaError, match="lacks xai"):
        renew_snapshot(every_vendor(xai={}), "2030-01-01T00:00:00Z", data_dir)
    assert contents(data_dir) == before


NEWER = {"version": 2, "fetchedAt": "2999-01-01T00:00:00Z"}
ENTRY = {"xai": {"new": {"contextWindow": 5}}}


@pytest.mark.parametrize(
    ("content", "applies", "warns"),
    [
        ({**NEWER, "providers": ENTRY}, True, False),
        ({**NEWER, "providers": ENTRY, "fetchedAt": "2020-01-01T00:00:00Z"}, False, False),
        ({**NEWER, "providers": ENTRY, "version": 1}, False, False),
        ({**NEWER, "providers": {"xai": {"new": {"contextWindow": "5"}}}}, False, True),
        ({**NEWER, "providers": []}, False, True),
        ([], False, True),
    ],
)
def test_a_refresh_file_applies_only_if_sound_and_newer(tmp_path, content, applies, warns):
    path, warnings = tmp_path / "models-dev.json", []
    path.write_text(json.dumps(content))
    models = BundledCatalog(path, warnings.append).snapshot("xai")
    assert ("new" in models, bool(warnings)) == (applies, warns)
    assert "grok-4.7" in models
