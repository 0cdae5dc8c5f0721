"""The Markdown table, and what it was measured on."""

import json
import os
import platform
import re
import subprocess
from importlib.metadata import distributions
from pathlib import Path
from statistics import median

from tests.benchmarks.peers import install

HEAD = "| Work | Protocol | ama | Peer | Ratio | Must | Aim |\n|---|---|--:|--:|--:|---|---|"


def table_lines(row, samples):
    """`samples` maps (protocol, name) to each run's figures, or to None after a failure."""
    for figure in row.figures:
        label = figure.label
        for protocol in row.protocols:
            medians = {
                name: runs and median(run[figure.key] for run in runs)
                for (on, name), runs in samples.items()
                if on == protocol
            }
            ours, shown = medians.pop("ama"), protocol if len(row.protocols) > 1 else ""
            for peer, theirs in medians.items() or [(None, None)]:
                cells = (label, shown, *_comparison(figure, ours, peer, theirs))
                yield f"| {' | '.join(cells)} |"
                label = ""


def _comparison(figure, ours, peer, theirs):
    unit = figure.key.split()[-1]
    ratio = ours / theirs if ours and theirs else None
    return (
        _amount(ours, unit),
        f"{peer} {_amount(theirs, unit)}" if peer else "",
        "" if ratio is None else f"{ratio:.2f}×",
        _verdict(ours, figure.limit, f" {unit}") or _verdict(ratio, figure.must, "×"),
        _verdict(ratio, figure.aim, "×"),
    )


def _amount(value, unit):
    return "failed" if value is None else f"{value:,.{1 if value < 100 else 0}f} {unit}"


def _verdict(value, target, unit):
    if value is None or target is None:
        return ""
    return f"{target}{unit} {'met' if value <= target else '**missed**'}"


def setting(runs, *, peers):
    commit = _output("git", "describe", "--always", "--dirty")
    versions = [f"ama at {commit} ({'wheel' if peers else 'checkout'})"]
    versions += [f"Python {platform.python_version()}", *(_peer_versions() if peers else ())]
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Medians of interleaved runs: {runs}, and {2 * runs + 1} for the command's start-up.\n"
        f"Versions: {', '.join(versions)}.\n"
        f"Machine: {cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gib:.0f} GiB, Linux {platform.release()}; "
        f"load {os.getloadavg()[1]:.1f} over the last five minutes."
    )


def _peer_versions():
    manifest = install.PI / "node_modules" / install.PI_PACKAGE / "package.json"
    node = _output(install.NODE / "bin/node", "--version").removeprefix("v")
    yield f"pi {json.loads(manifest.read_text())['version']} on Node {node}"
    folders = [str(path) for path in install.LIBRARIES.glob("lib/*/site-packages")]
    for name in install.LIBRARY_PACKAGES:
        yield f"{name} {next(iter(distributions(name=name, path=folders))).version}"


def _output(*argv):
    done = subprocess.run(argv, cwd=install.CHECKOUT, capture_output=True, text=True, check=False)
    return done.stdout.strip()
