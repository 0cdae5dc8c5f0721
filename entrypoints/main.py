import gc
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    """The `ama` command. `--version` answers before anything else is imported."""
    if sys.argv[1:] in (["--version"], ["-v"]):
        from ama.domain.version import VERSION

        print(VERSION)
        return
    # Start-up makes many objects and no garbage; at the default pace it is searched over and over.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    from ama.cli.app import run

    gc.freeze()  # What is loaded by now stays for good, so no search need cover it, even at exit.
    sys.exit(run(sys.argv[1:]))
