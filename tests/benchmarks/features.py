"""MCP, codemode, patches, pruning and the reports on a session, measured as in `scale`."""

import json
import sys

from tests.benchmarks.scale import asked, compare
from tests.support import mcp_server
from tests.support.relay import Call, Reply

MEMORY_LIMIT_MB = 300
"""An export holds the session, its Markdown and that as JSON."""
LINES = "".join(f"total_{n} = {n}\n" for n in range(300))


def calling(b, name, arguments, *flags):
    cost = b.command("-p", "go", *flags, replies=[Reply(calls=[Call(name, arguments)])])
    saved = max(b.ama.sessions(), key=lambda path: path.stat().st_mtime).read_text()
    assert '"isError":false' in saved, saved[-1000:]
    return cost


def files(b, folder, count):
    (b.ama.cwd / folder).mkdir(exist_ok=True)
    paths = [f"{folder}/{n}.py" for n in range(count * b.scale)]
    for path in paths:
        (b.ama.cwd / path).write_text(LINES)
    return paths


def patching(b):
    hunk = "*** Update File: {}\n@@\n total_199 = 199\n-total_200 = 200\n+total_200 = 0\n"
    hunks = "".join(map(hunk.format, files(b, "patched", 20)))
    return calling(b, "apply_patch", {"input": f"*** Begin Patch\n{hunks}*** End Patch"})


def after_patch(command):
    def ask(b):
        patching(b)
        path = max(b.ama.sessions(), key=lambda path: path.stat().st_mtime)
        return b.command("--mode", "rpc", "-r", path, stdin=json.dumps({"type": command}) + "\n")

    return ask


def scripting(b):
    script = f"sum([len(await read(path=path)) for path in {files(b, 'scripted', 90)}])"
    return calling(b, "codemode", {"script": script}, "--codemode", "on")


def searching_mcp(b):
    about = "Lists the open issues of a project, with their labels and owners. " * 5
    tools = [mcp_server.tool(f"list_issues_{n}", about) for n in range(100 * b.scale)]
    (listed := b.ama.home / "tools.json").write_text(json.dumps(tools))
    mcp_server.configure(b.ama, tracker=mcp_server.config(listed))
    cost = calling(b, "mcp", {"search": "open issues"})
    mcp_server.configure(b.ama)
    return cost


def pruning(b):
    return b.command("-p", "go", "-r", b.copy_of_session(), "--model", "relay/priced")


def reading_subfolders(b):
    paths = [f"guided/{n}/a.py" for n in range(10 * b.scale)]
    for path in (b.ama.cwd / path for path in paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(LINES)
        path.with_name("AGENTS.md").write_text(f"Keep {path} tidy.\n" * 10)
    replies = [Reply(calls=[Call("read", {"path": path})]) for path in paths]
    return b.command("-p", "go", replies=replies)


JOBS = {
    "5 MB session: pruned and sent": pruning,
    "5 MB session: RPC `get_context_usage`": asked("get_context_usage"),
    "5 MB session: RPC `export`": asked("export"),
    "`apply_patch` on 20 files": patching,
    "the same: RPC `get_diff`": after_patch("get_diff"),
    "the same: RPC `get_undo_plan`": after_patch("get_undo_plan"),
    "a script that reads 90 files": scripting,
    "a search of 100 MCP tools": searching_mcp,
    "reads in 10 folders with an `AGENTS.md`": reading_subfolders,
}

if __name__ == "__main__":
    sys.exit(compare(JOBS, *sys.argv[1:], limit_mb=MEMORY_LIMIT_MB))
