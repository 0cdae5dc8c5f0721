"""`make demo`: the real command mends a test against the local relay, then shows the bill."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.command import Ama
from tests.support.live import relay_config
from tests.support.relay import Call, Relay, Reply

FILES = {
    "cart.py": "def total(prices, discount):\n    return sum(prices) + discount\n",
    "check.py": "import cart\n\nassert cart.total([20, 30], 5) == 45\nprint('1 passed')\n",
    "catalog.py": "".join(f"ITEM_{n} = ('article {n}', {n * 7 % 90 + 9}.50)\n" for n in range(700)),
}
CHECK = Call("bash", {"command": f"{shlex.quote(sys.executable)} -B check.py"})
MEND = {"path": "cart.py", "edits": [{"oldText": "+ discount", "newText": "- discount"}]}
SCRIPT = (
    Reply(calls=[CHECK]),
    Reply(calls=[Call("read", {"path": "cart.py"}), Call("read", {"path": "catalog.py"})]),
    Reply(calls=[Call("edit", MEND)]),
    Reply(calls=[CHECK]),
    Reply("total() added the discount instead of taking it off. The test now passes."),
    Reply(calls=[Call("grep", {"pattern": "discount"})]),
    Reply("No: only cart.py uses it."),
)


def show(ama, *args):
    print(f"\n$ {shlex.join(('ama', *args))}", flush=True)
    subprocess.run(ama.argv(*args), cwd=ama.cwd, env=ama.env, stdin=subprocess.DEVNULL, check=True)


def main():
    with tempfile.TemporaryDirectory() as folder, Relay() as relay:
        ama = Ama(Path(folder))
        ama.configure(**relay_config(relay))
        for name, text in FILES.items():
            (ama.cwd / name).write_text(text)
        relay.script(*SCRIPT)
        print("A scripted model on a local relay, real tools, and a scratch folder.")
        show(ama, "-p", "fix the failing test", "--permission-mode", "full-auto")
        if "- discount" not in (ama.cwd / "cart.py").read_text():
            sys.exit("The demo failed: cart.py was not mended.")
        # Another thinking level voids the cache, which gives the report a miss to explain.
        show(ama, "-p", "-c", "is the mistake anywhere else?", "--thinking", "high")
        show(ama, "sessions", "show", "--cache")
        print(f"\nThe relay's own bill: ${relay.bill.total_usd:.4f}")


if __name__ == "__main__":
    main()
