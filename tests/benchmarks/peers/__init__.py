"""ama beside its peers, on one loopback server: `python -m tests.benchmarks.peers --help`."""
