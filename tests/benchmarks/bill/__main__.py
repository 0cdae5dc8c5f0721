"""Bills the same days for ama, its first release and pi, and checks ama's targets."""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from tests.benchmarks.bill.agents import (
    AMA,
    FIRST_RELEASE,
    PI,
    PI_LONG,
    export_release,
    find_faketime,
    input_bill,
)
from tests.benchmarks.bill.day import Work
from tests.benchmarks.peers import install, isolation
from tests.benchmarks.peers.failure import BenchError

BOTH_PIS = (PI, PI_LONG)
# The work, and for each set of rivals the most that ama may cost beside the cheapest of them.
AGAINST_PI = {
    "The day": (Work(), {BOTH_PIS: 0.8, (PI,): 0.4}),
    "60 prompts": (Work(prompts=60), {BOTH_PIS: 0.45}),
    "The day without pauses": (Work(pauses=False), {(PI,): 0.85}),
    "The day, where 1 hour lasts 5 minutes": (Work(long_ttl_s=300), {BOTH_PIS: 0.5}),
    "The day, where a read costs a twentieth": (Work(read_share=0.05), {BOTH_PIS: None}),
}
HARD_CASES = {
    "A 200k window, 30 prompts": Work(prompts=30, window_tokens=200_000),
    "An implicit cache": Work(implicit_cache=True),
    "A quarter is fetched back": Work(fetches_back=True),
}
AGAINST_RELEASE = {
    name + suffix: (replace(work, pauses=pauses), {(FIRST_RELEASE,): 1.05})
    for name, work in HARD_CASES.items()
    for suffix, pauses in (("", True), (", without pauses", False))
}


def run_of(agent, work):
    """pi's default never asks for long retention, so its lifetime needs no run of its own."""
    return agent, replace(work, long_ttl_s=Work.long_ttl_s) if agent == PI else work


def measure(rows, seeds):
    """The bills of each agent for each kind of work, one for each seed."""
    runs = {
        run_of(agent, work)
        for work, targets in rows.values()
        for rivals in targets
        for agent in (AMA, *rivals)
    }
    with tempfile.TemporaryDirectory() as release, ProcessPoolExecutor() as pool:
        export_release(Path(release))
        pending = {
            run: [pool.submit(input_bill, *run, seed, release) for seed in seeds]
            for run in sorted(runs, key=lambda run: -run[1].prompts)
        }
        try:
            return {run: [bill.result() for bill in bills] for run, bills in pending.items()}
        finally:
            pool.shutdown(cancel_futures=True)


def report(rows, agents, bills):
    """Print a table of means over the seeds, and return whether it meets every target."""
    heads = ("Work", *agents, "ama's share", "Worst seed", "Target")
    print(f"\n| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")
    all_met = True
    for name, (work, targets) in rows.items():
        mine = bills[AMA, work]
        by_agent = {agent: bills.get(run_of(agent, work)) for agent in agents}
        means = [f"{sum(each) / len(each):.2f}" if each else "" for each in by_agent.values()]
        for number, (rivals, target) in enumerate(targets.items()):
            best = min((by_agent[rival] for rival in rivals), key=sum)
            share = sum(mine) / sum(best)
            worst = max(own / other for own, other in zip(mine, best, strict=True))
            is_met = target is None or share <= target
            all_met &= is_met
            verdict = f"{target}×{'' if is_met else ' MISSED'}" if target else "none"
            label = f"{name}, beside {rivals[0]}'s default" if number else name
            print(f"| {label} | {' | '.join(means)} | {share:.2f}× | {worst:.2f}× | {verdict} |")
    return all_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        find_faketime()
        isolation.require_namespaces()
        install.install_pi()
        again = [sys.executable, "-m", __package__, *sys.argv[1:], "--isolated"]
        return subprocess.run([*isolation.UNSHARE, *again], check=False).returncode
    isolation.raise_loopback()
    bills = measure(AGAINST_PI | AGAINST_RELEASE, options.seeds)
    print(f"Input cost in millions of full-price tokens, seeds {options.seeds}.")
    beats_pi = report(AGAINST_PI, (AMA, *BOTH_PIS), bills)
    return 0 if report(AGAINST_RELEASE, (AMA, FIRST_RELEASE), bills) and beats_pi else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
