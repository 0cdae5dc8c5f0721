"""What connecting a relay takes: `python -m tests.benchmarks.relays`."""

import json
import re
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.metadata import relay_ids
from tests.support.catalog import CATALOG
from tests.support.command import Ama
from tests.support.relay import KEY, Relay, Reply

RUNS = 5
MODELS, CHANNELS, ANSWER_S, CONCURRENCY = 20, 3, 0.5, 6


def add(relay, *options):
    """The whole command's seconds, its notes, and the models that it saved."""
    with TemporaryDirectory() as root:
        ama = Ama(Path(root))
        command = ("providers", "add", "hub", "--base-url", relay.base_url(), "--yes", *options)
        started = time.perf_counter()
        run = ama(*command, stdin=KEY)
        elapsed_s = time.perf_counter() - started
        run.check_returncode()
        config = json.loads((ama.config_dir / "config.json").read_text())
        return elapsed_s, run.stderr, config["providers"]["hub"]["models"]


def probing():
    pairs = MODELS * CHANNELS
    ideal_s = pairs * ANSWER_S / CONCURRENCY
    names = [f"model-{number}" for number in range(MODELS)]
    with Relay(models=names, reply=Reply("ok", delay_s=ANSWER_S)) as relay:
        runs = [add(relay, "--probe", "--concurrency", CONCURRENCY) for _ in range(RUNS)]
    assert all(sum(len(model["channels"]) for model in saved) == pairs for *_, saved in runs)
    probing_s = statistics.median(float(re.search(r"took ([\d.]+) s", run[1])[1]) for run in runs)
    whole_s = statistics.median(run[0] for run in runs)
    print(f"probing {pairs} pairs: {probing_s:.1f} s, {probing_s / ideal_s:.2f}x (target 1.15)")
    print(f"the whole command around it: {whole_s:.2f} s, {whole_s / ideal_s:.2f}x")


def long_list():
    names = [f"pool{number}/{name}" for number, name in enumerate(relay_ids(CATALOG))]
    with Relay(models=names) as relay:
        runs = [add(relay, "--include-no-tools") for _ in range(RUNS)]
    assert all(len(saved) == len(names) for *_, saved in runs)
    whole_s = statistics.median(run[0] for run in runs)
    print(f"adding {len(names)} models, the whole command: {whole_s:.2f} s (target 2)")


if __name__ == "__main__":
    probing()
    long_list()
