"""Runs one agent through one day, over RPC, on a clock that the day moves."""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

from tests.benchmarks.bill.day import Clock, Day
from tests.benchmarks.peers import install
from tests.benchmarks.peers.failure import require
from tests.benchmarks.peers.programs import environment
from tests.support.relay import CHAT, MESSAGES, Prices, Relay

AMA, FIRST_RELEASE, PI, PI_LONG = "ama", "ama 0.1.0", "pi", "pi, 1 hour"
RELEASE_COMMIT = "37c1398"
TIMEOUT_S = 600
_CLAUDE = {0.1: ("claude-sonnet-4-6", 3), 0.05: ("claude-sonnet-5-5", 2)}
"""For each price of a read, a model that has it, and its price of input."""


def find_faketime():
    patterns = ("lib*/faketime/libfaketimeMT.so.1", "lib/*/faketime/libfaketimeMT.so.1")
    found = [path for pattern in patterns for path in Path("/usr").glob(pattern)]
    require(found, "The benchmark moves the agents' clocks with libfaketime. Install it.")
    return str(found[0])


def export_release(folder):
    """Lay out the first release, from git's history, as its wheel would."""
    command = ("git", "archive", RELEASE_COMMIT, "entrypoints", "adapters", "application", "domain")
    done = subprocess.run(command, cwd=install.CHECKOUT, capture_output=True, check=False)
    require(not done.returncode, f"This clone lacks commit {RELEASE_COMMIT}. Fetch its history.")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    package = (folder / "entrypoints").rename(folder / "ama")
    for layer in ("adapters", "application", "domain"):
        (folder / layer).rename(package / layer)


def input_bill(agent, work, seed, release):
    """What the relay bills for input, in millions of full-price tokens."""
    name, price = _CLAUDE[work.read_share]
    prices = Prices(price, 5 * price, work.read_share * price, 1.25 * price, 2 * price)
    model = {"id": name, "contextWindow": work.window_tokens}
    if work.implicit_cache:  # A model that no catalog knows, so its lifetime is unknown too.
        cost = {"input": price, "output": prices.output, "cacheRead": prices.cache_read}
        model |= {"id": "house-model", "cost": cost}
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        clock = Clock(home / "clock")
        day = Day(work, seed, home / "project", clock)
        with Relay(
            responder=day.respond,
            now=clock.now,
            keep_content=False,
            prices=prices,
            long_ttl_s=work.long_ttl_s,
            window_tokens=work.window_tokens,
        ) as relay:
            provider = {
                "api": CHAT if work.implicit_cache else MESSAGES,
                "baseUrl": relay.base_url() if work.implicit_cache else relay.url,
                "apiKey": relay.key,
                "models": [model],
            }
            argv, env = _set_up(agent, home, provider, release)
            env |= {
                "LD_PRELOAD": find_faketime(),
                "FAKETIME_TIMESTAMP_FILE": str(clock.file),
                "FAKETIME_NO_CACHE": "1",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # With it, a waiting thread spins.
                "NO_FAKE_STAT": "1",
            }
            _converse([*argv, "--model", f"relay/{model['id']}", "--mode", "rpc"], env, home, day)
    require(not relay.rejections, f"{agent} sent a bad request: {relay.rejections[:1]}")
    require(agent != PI_LONG or relay.bill.usage.write_1h, "pi did not ask for 1-hour retention")
    return relay.bill.input_usd / price


def _set_up(agent, home, provider, release):
    """The command and its environment. Nothing is configured but the relay."""
    env, config = environment(home), {"providers": {"relay": provider}}
    if agent in (PI, PI_LONG):
        file, argv = home / ".pi/agent/models.json", [install.PI / "node_modules/.bin/pi"]
        env |= {"PI_CACHE_RETENTION": "long"} if agent == PI_LONG else {}
    else:
        file, config = home / "config/config.json", {"version": 1, **config}
        argv = [sys.executable, "-m", "ama", "--permission-mode", "full-auto"]
        env |= {"PYTHONPATH": str(release)} if agent == FIRST_RELEASE else {}
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(config))
    return argv, env


def _converse(argv, env, home, day):
    errors = home / "stderr"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        errors.open("wb") as stderr,
        subprocess.Popen(argv, cwd=home / "project", env=env, stderr=stderr, **pipes) as process,
    ):
        watchdog = threading.Timer(TIMEOUT_S, process.kill)
        watchdog.start()
        try:
            for prompt in day.prompts():
                process.stdin.write(json.dumps({"type": "prompt", "message": prompt}).encode())
                process.stdin.write(b"\n")
                process.stdin.flush()
                settled = any(b'"type":"agent_settled"' in line[:80] for line in process.stdout)
                require(settled, f"{argv[0]} ended early: {errors.read_text()[-600:]}")
        finally:
            watchdog.cancel()
            process.kill()
