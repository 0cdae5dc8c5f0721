"""Runs the chosen rows and prints the table."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.benchmarks.peers import report
from tests.benchmarks.peers.failure import BenchError
from tests.benchmarks.peers.programs import contenders
from tests.benchmarks.peers.rows import ROWS
from tests.benchmarks.peers.server import Server
from tests.benchmarks.peers.stage import Stage


def measure(names, runs, *, peers):
    """Returns whether every run did its work. A missed target is no failure."""
    sound = True
    print(report.HEAD, flush=True)
    with tempfile.TemporaryDirectory() as root, closing(Server()) as server:
        for name in sorted(names, key=list(ROWS).index):
            row = ROWS[name]
            stages = [
                Stage(Path(root), server, program, protocol)
                for protocol in row.protocols
                for program in contenders(peers=peers)
                if isinstance(program, row.kind)
                and protocol in program.protocols
                and program.name not in row.without
            ]
            samples = _sample(row, stages, runs)
            sound &= all(samples.values())
            print(*report.table_lines(row, samples), sep="\n", flush=True)
    print(f"\n{report.setting(runs, peers=peers)}")
    return sound


def _sample(row, stages, runs):
    """Contenders take turns, so that a slow spell of the machine falls on them all."""
    results = {stage: [] for stage in stages}
    warm_ups, runs = (1, 2 * runs + 1) if row.brief else (0, runs)
    for _ in range(warm_ups + runs):
        for stage in list(results):
            try:
                results[stage].append(row.workload(stage))
            except BenchError as error:
                print(f"{stage.program.name} failed on {stage.protocol}: {error}", file=sys.stderr)
                del results[stage]
    return {
        (stage.protocol, stage.program.name): results[stage][warm_ups:]
        if stage in results
        else None
        for stage in stages
    }
