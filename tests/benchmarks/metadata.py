"""What knowing every model costs: `python -m tests.benchmarks.metadata`."""

import random
import statistics
import subprocess
import sys
import time

RUNS = 15
RELAY_IDS = 5000

# The clock starts once the rest of a run's modules are loaded, and covers importing the model
# code, reading its data and resolving one reference.
COLD_START = """
import asyncio, json, pathlib, sys, time
import ama.domain.models.model, ama.domain.models.request, ama.domain.models.model
import ama.domain.settings, ama.domain.errors
started = time.process_time()
from ama.adapters.catalog.bundled import BundledCatalog
from ama.adapters.catalog.providers import ConfiguredProviders
from ama.application.models.registry import Registry
from ama.application.models.resolve_model import ResolveModel
from ama.domain.models.keys import KeyLookup
rows = {"hub": {"baseUrl": "https://relay.example/v1"}}
catalog = BundledCatalog(None, print)
registry = Registry(ConfiguredProviders(catalog.provider_rows(), rows, {}, {}), catalog)
ResolveModel(registry, KeyLookup({}, {}, {}))(sys.argv[1])
print((time.process_time() - started) * 1000)
"""


def cold_start_ms(references):
    """Median CPU time. The references take turns, so that a busy machine slows them alike."""
    command = [sys.executable, "-c", COLD_START]
    rounds = [
        [float(subprocess.check_output([*command, r])) for r in references] for _ in range(RUNS)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def relay_ids(catalog):
    chance = random.Random(1)
    known = [name for vendor in catalog.vendors() for name in catalog.snapshot(vendor)]
    shapes = ("{0}", "pool{1}/{0}", "{0}:t{1}", "{0}-2026{1:04}", "{0}-house-{1}")
    return [chance.choice(shapes).format(chance.choice(known), n) for n in range(RELAY_IDS)]


def main():
    from ama.adapters.catalog.bundled import BundledCatalog
    from ama.adapters.catalog.providers import ConfiguredProviders
    from ama.application.models.registry import Registry

    references = ("ollama/any", "anthropic/claude-sonnet-5-5", "hub/claude-sonnet-5-5")
    plain_ms, *others_ms = cold_start_ms(references)
    print(f"cold start, a model without metadata: {plain_ms:.1f} ms")
    for reference, total_ms in zip(references[1:], others_ms, strict=True):
        added_ms = total_ms - plain_ms
        print(f"cold start, {reference}: {total_ms:.1f} ms, metadata {added_ms:.1f} (target 15)")

    ids = relay_ids(BundledCatalog(None, print))
    rows = {"hub": {"baseUrl": "https://relay.example/v1"}}
    catalog = BundledCatalog(None, print)
    registry = Registry(ConfiguredProviders(catalog.provider_rows(), rows, {}, {}), catalog)
    started = time.perf_counter()
    matched = sum(registry.match(name) is not None for name in ids)
    elapsed_s = time.perf_counter() - started
    print(f"matching {len(ids)} ids, {matched} found: {elapsed_s:.3f} s (target 0.5)")

    started = time.perf_counter()
    for name in ids:
        registry.model(registry.provider("hub"), name)
    print(f"building their models in full: {time.perf_counter() - started:.3f} s")


if __name__ == "__main__":
    main()
