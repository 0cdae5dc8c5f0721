"""Installs the contenders, then starts itself again where only loopback can be reached."""

import argparse
import os
import sys

from tests.benchmarks.peers import isolation
from tests.benchmarks.peers.failure import BenchError
from tests.benchmarks.peers.install import install
from tests.benchmarks.peers.measure import measure
from tests.benchmarks.peers.rows import QUICK, ROWS


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog=f"python -m {__package__}", description="Measure ama beside its peers."
    )
    parser.add_argument("--only", metavar="ROW,...", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument(
        "--runs", metavar="N", type=int, help="of each (default: 3, or 1 with --no-peers)"
    )
    parser.add_argument(
        "--no-peers",
        dest="peers",
        action="store_false",
        help=f"install nothing, and measure this checkout alone (rows: {', '.join(QUICK)})",
    )
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.rows = set(
        options.only.split(",") if options.only else ROWS if options.peers else QUICK
    )
    if unknown := options.rows - set(ROWS):
        parser.error(f"no row is named {min(unknown)!r}. Choose from: {', '.join(ROWS)}")
    if options.runs is None:
        options.runs = 3 if options.peers else 1
    if options.runs < 1:
        parser.error("--runs takes 1 or more")
    return options


def main():
    options = parse_arguments()
    if options.isolated:
        isolation.raise_loopback()
        return 0 if measure(options.rows, options.runs, peers=options.peers) else 1
    isolation.require_namespaces()
    if options.peers:
        install()
    argv = [*isolation.UNSHARE, sys.executable, "-m", __package__, "--isolated", *sys.argv[1:]]
    return os.execvp(argv[0], argv)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
