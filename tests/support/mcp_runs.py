"""Runs of `ama -p` in which the model uses the `mcp` tool."""

from tests.support.relay import Call, Reply


def call(address, **arguments):
    return Call("mcp", {"call": address, "arguments": arguments})


def search(words):
    return Call("mcp", {"search": words})


def results_of(ama, relay, *calls, flags=()):
    """Make the calls, one a turn, and return what the model got for each."""
    relay.script(*(Reply(calls=[each]) for each in calls), Reply("Done."))
    done = ama.here("-p", *flags, "go")
    assert done.stdout == "Done.\n", done.stderr
    return relay.requests[-1].tool_results[-len(calls) :]
