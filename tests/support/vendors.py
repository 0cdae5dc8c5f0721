"""The built-in vendors' newest models, as the bundled data has them."""

from tests.support.catalog import CATALOG, Models

NEWEST = 3
_ENV = {"AZURE_OPENAI_ENDPOINT": "https://resource.openai.azure.com"}
_SERVES_MODELS_OF = {"azure": "openai"}


def vendor_ids():
    rows = CATALOG.provider_rows()
    return [name for name, row in rows.items() if row.get("vendors") or name in _SERVES_MODELS_OF]


def newest_models(vendor):
    """Each of the three newest listed models, on one channel for each protocol that serves it."""
    maker = _SERVES_MODELS_OF.get(vendor, vendor)
    dates = {
        name: row.get("releaseDate", "")
        for source in CATALOG.provider_rows()[maker]["vendors"]
        for name, row in CATALOG.snapshot_rows(source).items()
    }
    ids = sorted(CATALOG.listed_ids(maker), key=lambda name: dates.get(name, ""), reverse=True)
    assert ids, f"{vendor} lists no model"
    resolve = Models(env=_ENV).resolve
    for name in ids[:NEWEST]:
        first = resolve(f"{vendor}/{name}")
        others = (resolve(f"{vendor}/{name}@{channel}") for channel in first.channels)
        yield from {model.api: model for model in (*others, first)}.values()
