"""An editor for `ama --mode acp`, which holds every message to the protocol's JSON Schema."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import cache
from itertools import count

from jsonschema import Draft202012Validator

from ama.application.session.options import SessionOptions
from ama.common.invocation import Invocation
from ama.common.serving import Client

RESULTS = {
    "initialize": "InitializeResponse",
    "authenticate": "AuthenticateResponse",
    "session/new": "NewSessionResponse",
    "session/load": "LoadSessionResponse",
    "session/resume": "ResumeSessionResponse",
    "session/fork": "ForkSessionResponse",
    "session/list": "ListSessionsResponse",
    "session/close": "CloseSessionResponse",
    "session/prompt": "PromptResponse",
    "session/set_mode": "SetSessionModeResponse",
    "session/set_config_option": "SetSessionConfigOptionResponse",
}
PARAMS = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
    "$/cancel_request": "CancelRequestNotification",
}


@cache
def validator(name):
    """By the schema that the SDK generates. tests/real puts the published one in its place."""
    from acp import schema

    return Draft202012Validator(getattr(schema, name).model_json_schema())


def check(message, method_of):
    """`method_of` maps the id of each request that the editor has sent to its method."""
    assert message["jsonrpc"] == "2.0"
    if "method" in message:
        validator(PARAMS[message["method"]]).validate(message["params"])
    elif "error" in message:
        validator("Error").validate(message["error"])
    else:
        validator(RESULTS[method_of[message["id"]]]).validate(message["result"])


class Failed(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Editor:
    """Talks to the face in this process. It answers questions by the start of a label."""

    def __init__(self, cwd):
        self.cwd = str(cwd)
        self.session_id = None
        self.messages, self.answers = [], []
        self.asked = asyncio.Queue()
        """The questions for which no answer was ready."""
        self._input, self._ids = asyncio.Queue(), count(1)
        self._responses, self._methods = {}, {}

    @classmethod
    @asynccontextmanager
    async def open(cls, ama):
        from ama.acp.serve import serve

        editor, invocation = cls(ama.cwd), Invocation(ama.launch(), SessionOptions())
        client = Client(editor._lines(), editor, asyncio.Event())
        serving = asyncio.create_task(serve(invocation, client))
        try:
            yield editor
        finally:
            editor._input.put_nowait(None)
            assert await serving == 0
        for message in editor.messages:
            check(message, editor._methods)

    async def _lines(self):
        while (line := await self._input.get()) is not None:
            yield line

    def write(self, lines):
        for message in map(json.loads, lines.splitlines()):
            self.messages.append(message)
            if message.get("method") == "session/request_permission":
                self._answer(message)
            elif "method" not in message and message["id"] in self._responses:
                self._responses.pop(message["id"]).set_result(message)

    def flush(self):
        pass

    def _answer(self, question):
        if not self.answers:
            self.asked.put_nowait(question)
            return
        wanted, options = self.answers.pop(0), question["params"]["options"]
        chosen = next(o for o in options if o["name"].strip(" └├│").startswith(wanted))
        outcome = {"outcome": "selected", "optionId": chosen["optionId"]}
        self.send(id=question["id"], result={"outcome": outcome})

    def send_line(self, line):
        self._input.put_nowait(line)

    def send(self, **message):
        self.send_line(json.dumps({"jsonrpc": "2.0", **message}).encode())

    async def call(self, method, **params):
        """On the current session, unless `sessionId` names another."""
        number = next(self._ids)
        self._methods[number] = method
        response = self._responses[number] = asyncio.get_running_loop().create_future()
        self.send(id=number, method=method, params={"sessionId": self.session_id, **params})
        if "error" in (message := await response):
            raise Failed(message["error"])
        return message["result"]

    async def start(self, method="session/new", **params):
        """Open a session, which becomes the current one."""
        result = await self.call(method, **{"cwd": self.cwd, "mcpServers": [], **params})
        self.session_id = result.get("sessionId") or params.get("sessionId", self.session_id)
        return result

    async def prompt(self, *blocks, **params):
        """Returns the stop reason."""
        prompt = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        return (await self.call("session/prompt", prompt=prompt, **params))["stopReason"]

    async def set_option(self, option, value):
        result = await self.call("session/set_config_option", configId=option, value=value)
        return {each["id"]: each["currentValue"] for each in result["configOptions"]}

    def updates(self, *kinds, since=0):
        sent = (m["params"] for m in self.messages[since:] if m.get("method") == "session/update")
        return [p["update"] for p in sent if not kinds or p["update"]["sessionUpdate"] in kinds]

    def said(self, kind="agent_message_chunk", since=0):
        return "".join(u["content"].get("text", "") for u in self.updates(kind, since=since))
