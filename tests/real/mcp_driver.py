"""What the conformance suite runs: ama's MCP client, used as a person would.

It lists the tools and calls each. When told that it needs a login, it signs in and tries again.
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from ama.container import Container
from ama.domain.errors import ToolError
from tests.support.command import Ama

MAX_LOGINS = 3
SAMPLES = {"string": "text", "number": 2, "integer": 2, "boolean": True}


async def use_every_tool(link, context):
    tools = await link.list_tools()
    samples = [{"name": tool.name, "arguments": sample_for(tool, tools)} for tool in tools]
    for call in context.get("toolCalls", samples):
        await link.call(call["name"], call["arguments"], print)


def sample_for(tool, tools):
    properties = tool.schema.get("properties", {})
    if "schema" in properties:  # It asks to be told the other tool's schema, as the client saw it.
        return {"schema": next(other.schema for other in tools if other is not tool)}
    return {name: SAMPLES.get(str(part.get("type")), {}) for name, part in properties.items()}


async def main(url, context, ama):
    entry = {"url": url}
    if "client_id" in context:
        entry["oauth"] = {
            "clientId": context["client_id"],
            "clientSecret": context["client_secret"],
        }
    mcp = Container(ama.launch()).tools.mcp()
    (server,) = mcp.servers_from({"suite": entry})
    visits = []

    async with httpx.AsyncClient(follow_redirects=True, trust_env=False) as browser:

        def visit(notice):
            visits.append(asyncio.create_task(browser.get(notice.fields["url"])))

        async with mcp.links.to(server) as link:
            for _ in range(MAX_LOGINS):
                with suppress(ToolError):
                    return await use_every_tool(link, context)
                if link.state().status == "ready":  # The suite lists tools that it does not serve.
                    return None
                if link.state().status != "needs_login":
                    break
                await link.login(visit)
            sys.exit(str(link.state()))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
        asyncio.run(main(sys.argv[-1], given, Ama(Path(folder))))
