"""For maintainers: `python -m ama.adapters.catalog.maintain api.json` renews the snapshot.

It prints a summary in Markdown, and touches no file whose content would stay the same.
"""

import argparse
import gzip
import hashlib
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ama.adapters.catalog.bundled import DATA_DIR, BundledCatalog, catalog_row, timestamp
from ama.adapters.catalog.models_dev import UnusableMetadata, Vendors, changes_between, trim
from ama.adapters.catalog.rows import Row, facts_from
from ama.domain.errors import AmaError
from ama.domain.models.facts import trusted_part

REVIEW_SHARE = 0.3


def _bundled(data_dir: Path) -> BundledCatalog:
    return BundledCatalog(None, print, data_dir)


def renew_snapshot(body: bytes, fetched_at: str, data_dir: Path = DATA_DIR) -> str:
    """Write the snapshot, drop the catalog fields that it makes redundant, and say what changed."""
    catalog = _bundled(data_dir)
    old = {vendor: catalog.snapshot_rows(vendor) for vendor in catalog.vendors()}
    new = trim(body, old)
    if missing := old.keys() - new.keys():
        raise UnusableMetadata(f"The model data lacks {', '.join(sorted(missing))}.")
    _write_snapshot(new, fetched_at, catalog.meta(), data_dir / "snapshot")
    pruned = _prune_catalogs(data_dir)
    changes = changes_between(old, new)
    changed = [
        f"{name}: " + ", ".join(f"{key} {was} -> {now}" for key, (was, now) in fields.items())
        for name, fields in changes.changed.items()
    ]
    kinds = {"added": changes.added, "removed": changes.removed, "changed": changed}
    totals = ", ".join(f"{len(names)} {kind}" for kind, names in kinds.items())
    summary = [f"models.dev snapshot: {totals}.", ""]
    if len(changes.removed) > REVIEW_SHARE * sum(map(len, old.values())):
        summary += [f"**needs-review**: over {REVIEW_SHARE:.0%} of the models were removed.", ""]
    lines = [
        f"{kind:9}{name}" for kind, names in (*kinds.items(), ("pruned", pruned)) for name in names
    ]
    return "\n".join([*summary, *(["```text", *lines, "```"] if lines else [])])


def redundant_fields(data_dir: Path = DATA_DIR) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Provider, model and path of each catalog value that only repeats the snapshot's."""
    catalog = _bundled(data_dir)
    for provider_id, row in catalog.provider_rows().items():
        snapshot = catalog.snapshot_rows(row["vendors"][0]) if "vendors" in row else {}
        overrides = catalog.catalog_rows(provider_id)
        for entry in overrides.get("models", ()):
            if entry["id"] in snapshot and "_reason" not in entry:
                known = snapshot[entry["id"]]
                inherited = {
                    **known,
                    "maxTokens": trusted_part(facts_from(known), listed=True).max_tokens,
                    **catalog_row({**overrides, "models": ()}, entry["id"]),
                }
                yield from ((provider_id, entry["id"], p) for p in _repeats(entry, inherited))


def _repeats(entry: Row, inherited: Row) -> list[tuple[str, ...]]:
    same: list[tuple[str, ...]] = [(k,) for k in entry if entry[k] == inherited.get(k)]
    cost, known = entry.get("cost", {}), inherited.get("cost", {})
    equal = [("cost", name) for name in cost if cost[name] == known.get(name)]
    if cost and len(equal) == len(cost):
        return list(dict.fromkeys([*same, ("cost",)]))
    # A list with both main prices stands alone, so it inherits nothing that it could repeat.
    return same if {"input", "output"} <= cost.keys() else [*same, *equal]


def _prune_catalogs(data_dir: Path) -> list[str]:
    found = list(redundant_fields(data_dir))
    for provider_id, model_id, (*parents, name) in found:
        path = data_dir / "catalogs" / f"{provider_id}.json"
        overrides = json.loads(path.read_bytes())
        entry = next(model for model in overrides["models"] if model["id"] == model_id)
        del (entry[parents[0]] if parents else entry)[name]
        path.write_bytes(f"{_laid_out(overrides)}\n".encode())
    return [f"{provider}/{model}: {'.'.join(path)}" for provider, model, path in found]


def _laid_out(overrides: Row) -> str:
    """One family or model a line."""
    sections = (
        f'  "{name}": [\n' + ",\n".join(f"    {json.dumps(row)}" for row in rows) + "\n  ]"
        for name, rows in overrides.items()
    )
    return "{\n" + ",\n".join(sections) + "\n}"


def _write_snapshot(vendors: Vendors, fetched_at: str, meta: Row, folder: Path) -> None:
    files = {
        vendor: "{\n" + ",\n".join(_line(*item) for item in sorted(models.items())) + "\n}\n"
        for vendor, models in sorted(vendors.items())
    }
    digest = hashlib.sha256(json.dumps(files).encode()).hexdigest()
    if digest != meta.get("sha256"):
        files["_meta"] = json.dumps({"fetchedAt": fetched_at, "sha256": digest}, indent=2) + "\n"
        for name, text in files.items():
            (folder / f"{name}.json").write_bytes(text.encode())


def _line(model_id: str, entry: Any) -> str:
    return json.dumps({model_id: entry}, separators=(",", ":"), sort_keys=True)[1:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description="Renew the bundled models.dev snapshot.")
    parser.add_argument("file", type=Path, help="models.dev's api.json, or api.json.gz")
    parser.add_argument("--fetched-at", type=float, default=time.time(), help="epoch seconds")
    options = parser.parse_args()
    try:
        body = options.file.read_bytes()
        body = gzip.decompress(body) if options.file.suffix == ".gz" else body
        print(renew_snapshot(body, timestamp(options.fetched_at)))
    except (AmaError, OSError, EOFError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
