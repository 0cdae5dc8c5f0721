"""The built-in vendors' models, as the bundled data has them."""

from tests.support.catalog import CATALOG, Models

_ENV = {"AZURE_OPENAI_ENDPOINT": "https://resource.openai.azure.com"}
_SERVES_MODELS_OF = {"azure": "openai"}


def vendor_ids():
    rows = CATALOG.provider_rows()
    return [name for name, row in rows.items() if row.get("vendors") or name in _SERVES_MODELS_OF]


def listed_models(vendor):
    """Each listed model, on one channel for each protocol that serves it."""
    ids = CATALOG.listed_ids(_SERVES_MODELS_OF.get(vendor, vendor))
    assert ids, f"{vendor} lists no model"
    resolve = Models(env=_ENV).resolve
    for name in ids:
        first = resolve(f"{vendor}/{name}")
        others = (resolve(f"{vendor}/{name}@{channel}") for channel in first.channels)
        yield from {model.api: model for model in (*others, first)}.values()
