"""A small MCP server on the standard library, with a tool for each way to misbehave.

    python mcp_server.py [TOOLS.json]

The file lists other tools in their place, which echo their arguments.
It is read again for each listing. The variable ANSWERS holds replies, by method, that replace
its own. A null there makes it quit.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

PAGE = 50
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
ECHO = {
    "name": "echo",
    "description": "Repeat the text.",
    "inputSchema": {
        "type": "object",
        "properties": {"text": {"type": "string"}},
        "required": ["text"],
    },
    "annotations": {"readOnlyHint": True},
}
TRICKS = (
    "pid",
    "environ",
    "picture",
    "long",
    "crash",
    "flood",
    "chatter",
    "hang",
    "ignore",
    "seen",
)
seen = []


def config(*arguments, **entry):
    """Its entry for `mcpServers`."""
    return {"command": sys.executable, "args": ["-S", __file__, *map(str, arguments)], **entry}


def configure(ama, **servers):
    ama.config_dir.mkdir(exist_ok=True)
    (ama.config_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def tool(name, about="", /, **schema):
    return {"name": name, "description": about, "inputSchema": {"type": "object", **schema}}


def answer(request, extra_tools=None):
    """The result for a request, or None to leave it unanswered. Raises KeyError if unknown."""
    params = request.get("params", {})
    if request["method"] == "initialize":
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "test", "version": "1"},
            "instructions": "Be kind.",
        }
    if request["method"] == "tools/list":
        tools = extra_tools or [ECHO, *map(tool, TRICKS)]
        start = int(params.get("cursor", 0))
        more = {"nextCursor": str(start + PAGE)} if tools[start + PAGE :] else {}
        return {"tools": tools[start : start + PAGE], **more}
    content = {"tools/call": call}[request["method"]](params["name"], params.get("arguments", {}))
    if isinstance(content, str):
        content = {"type": "text", "text": content}
    return content and {"content": [content]}


def call(name, arguments):
    if tokens := os.environ.get("RESULT_TOKENS"):
        return f"{len(seen)} " + "abc " * int(tokens)
    match name:
        case "pid":
            return str(os.getpid())
        case "environ":
            return json.dumps(dict(os.environ))
        case "picture":
            return {"type": "image", "data": PIXEL, "mimeType": "image/png"}
        case "long":
            return "start " + "x" * 2_000_000 + " end"
        case "seen":
            return " ".join(seen)
        case "crash":
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(7)
        case "flood":
            while True:
                sys.stdout.write("x" * 65536)
        case "chatter":
            note = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": "x"}}
            print(f"{json.dumps(note)}\n{{broken\n" * 20_000)
            print("log\n" * 100_000, file=sys.stderr)
            return "done"
        case "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            Path("hanging").write_text(str(os.getpid()))
            time.sleep(600)
        case "ignore":
            Path("ignoring").touch()
            return None
    return arguments["text"] if name == "echo" else json.dumps(arguments)


def reply_to(request, extra_tools=None):
    seen.append(request.get("method", ""))
    if "id" not in request:
        return None
    answers = json.loads(os.environ.get("ANSWERS", "{}"))
    if request["method"] in answers:
        return {"jsonrpc": "2.0", "id": request["id"], **(answers[request["method"]] or sys.exit())}
    try:
        result = answer(request, extra_tools)
    except KeyError:
        return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "No."}}
    return result and {"jsonrpc": "2.0", "id": request["id"], "result": result}


if __name__ == "__main__":
    print("A banner, which is no JSON.", flush=True)
    for line in sys.stdin:
        extra = json.loads(Path(sys.argv[1]).read_text("utf-8")) if sys.argv[1:] else None
        if reply := reply_to(json.loads(line), extra):
            print(json.dumps(reply), flush=True)
