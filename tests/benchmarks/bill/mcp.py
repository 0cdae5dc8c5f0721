"""Bills a task of 30 MCP calls, through the `mcp` tool and with every tool declared.

The tools are those that seven real servers list. A stand-in answers the calls, so that none
reaches a service. The model is scripted: it searches for each of the ten tools that it uses by the
words in its name, and again if that does not show the schema.
"""

import asyncio
import json
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ama.container import Container
from ama.domain.mcp.declaration import declared
from ama.domain.mcp.search import search_result
from tests.real.servers.mcp import git_server, npm_program
from tests.support import mcp_server
from tests.support.command import Ama
from tests.support.live import relay_config
from tests.support.relay import Call, Relay, Reply

CALLS, TOOLS_USED, SEEDS = 30, 10, (1, 2, 3)
MORE_SERVERS = (
    "@modelcontextprotocol/server-memory@2026.8.31",
    "@modelcontextprotocol/server-github@2025.4.8",
    "@playwright/mcp@0.0.88",
    "@notionhq/notion-mcp-server@2.5.2",
)
# The tokens in each result, the servers left out, and the most that ama may cost.
ROWS = {
    "Seven servers, results of 300 tokens": (300, (), 0.5),
    "Seven servers, results of 1,500 tokens": (1500, (), None),
    "Without Notion, the largest": (300, ("notion",), None),
}


async def real_tools(ama):
    commands = {
        "everything": npm_program("mcp-server-everything"),
        "files": [*npm_program("mcp-server-filesystem"), str(ama.cwd)],
        "git": [str(git_server())],
        "memory": npm_program("mcp-server-memory", MORE_SERVERS),
        "github": npm_program("mcp-server-github", MORE_SERVERS),
        "browser": [*npm_program("playwright-mcp", MORE_SERVERS), "--headless"],
        "notion": npm_program("notion-mcp-server", MORE_SERVERS),
    }
    mcp, tools = Container(ama.launch()).tools.mcp(), []
    for server in mcp.servers_from(
        {n: {"command": c[0], "args": c[1:]} for n, c in commands.items()}
    ):
        async with mcp.links.to(server) as link:
            tools += await link.list_tools()
    return tools


def task(tools, seed, *, direct):
    """The model's replies. Each search is a request of its own."""
    chance = random.Random(seed)
    used = chance.sample(tools, TOOLS_USED)
    found = set()
    for tool in (*used, *chance.choices(used, k=CALLS - TOOLS_USED)):
        arguments = dict.fromkeys(tool.schema.get("required", ()), "x")
        if direct:
            yield Reply(calls=[Call(declared(tool).name, arguments)])
            continue
        if tool.address not in found:
            found.add(tool.address)
            words = tool.name.replace("_", " ").replace("-", " ")
            yield Reply(calls=[Call("mcp", {"search": words})])
            if f"{tool.address}: " not in search_result(words, tools):
                yield Reply(calls=[Call("mcp", {"search": tool.address})])
        yield Reply(calls=[Call("mcp", {"call": tool.address, "arguments": arguments})])
    yield Reply("Done.")


def bill_usd(tools, result_tokens, seed, *, direct):
    with TemporaryDirectory() as folder, Relay() as relay:
        ama, servers = Ama(Path(folder)), {}
        ama.configure(**relay_config(relay), permission={"mode": "full-auto"})
        for name in {tool.server for tool in tools}:
            own = [tool for tool in tools if tool.server == name]
            listed = [mcp_server.tool(t.name, t.description, **t.schema) for t in own]
            (ama.home / name).write_text(json.dumps(listed))
            size = {"RESULT_TOKENS": str(result_tokens)}
            servers[name] = mcp_server.config(ama.home / name, env=size, direct=direct)
        mcp_server.configure(ama, **servers)
        relay.script(*task(tools, seed, direct=direct))
        done = ama.here("-p", "Do the task.")
        results = relay.requests[-1].tool_results
        if done.stdout != "Done.\n" or any(result.is_error for result in results):
            sys.exit(f"The task failed. {done.stderr}")
        return sum(request.bill.total_usd for request in relay.requests)


def main():
    with TemporaryDirectory() as folder:
        every_tool = asyncio.run(real_tools(Ama(Path(folder))))
    print(f"\nUS dollars for {CALLS} MCP calls, input and output, seeds {SEEDS}.\n")
    print("| Work | Tools | `mcp` tool | All declared | Share | Target |\n|---|" + "--:|" * 5)
    all_met = True
    for name, (result_tokens, left_out, target) in ROWS.items():
        tools = [tool for tool in every_tool if tool.server not in left_out]
        own, other = (
            sum(bill_usd(tools, result_tokens, seed, direct=direct) for seed in SEEDS) / len(SEEDS)
            for direct in (False, True)
        )
        is_met = target is None or own / other <= target
        all_met &= is_met
        verdict = f"{target}×{'' if is_met else ' MISSED'}" if target else "none"
        print(
            f"| {name} | {len(tools)} | {own:.3f} | {other:.3f} | {own / other:.2f}× | {verdict} |"
        )
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
