"""A host of the real `ama --mode rpc`, which holds every line to the published schema."""

import json
from functools import cache
from itertools import count

from jsonschema import Draft202012Validator
from pydantic.alias_generators import to_pascal

from ama.rpc.schema import protocol_schema


def _closed(schema):
    """The published schema lets later versions add keys; this version may send none unnamed."""
    for name, shape in schema["$defs"].items():
        is_part_of_entry = "const" in shape.get("properties", {}).get("type", {}) and any(
            each.get("$ref") == f"#/$defs/{name}" for each in schema["$defs"]["Entry"]["anyOf"]
        )
        if "properties" in shape and name != "Entry" and not is_part_of_entry:
            shape["additionalProperties"] = False
    return schema


@cache
def _definitions():
    return _closed(protocol_schema())["$defs"]


@cache
def validator(name):
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": _definitions()})


@cache
def _event_shapes():
    """By type: trying a line against every shape of the union takes most of a test's time."""
    names = [each["$ref"].rpartition("/")[2] for each in _definitions()["Event"]["anyOf"]]
    types = {name: _definitions()[name]["properties"]["type"] for name in names}
    return {kind: name for name, t in types.items() for kind in t.get("enum") or [t["const"]]}


def check_output(line):
    if line["type"] == "response" and line["success"]:
        validator(f"{to_pascal(line['command'])}Response").validate(line)
    else:
        validator(_event_shapes().get(line["type"], "Output")).validate(line)


class RpcHost:
    def __init__(self, ama, *args, env=None, model="fake/echo"):
        named = ("--model", model) if model else ()
        self.process = ama.start("--mode", "rpc", *named, *args, env=env)
        self.lines = []
        self._ids = map(str, count(1))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, kind, **params):
        command = {"id": next(self._ids), "type": kind, **params}
        self.write(json.dumps(command).encode() + b"\n")
        return command

    def read(self):
        raw = self.process.stdout.readline()
        assert raw, self.process.stderr.read().decode()
        check_output(line := json.loads(raw))
        self.lines.append(line)
        return line

    def until(self, kind, **fields):
        while not (line := self.read()).items() >= {"type": kind, **fields}.items():
            pass
        return line

    def ask(self, kind, **params):
        command = self.send(kind, **params)
        response = self.until("response", id=command["id"])
        if response["success"]:
            validator("Command").validate(command)
        return response

    def data(self, kind, **params):
        response = self.ask(kind, **params)
        assert response["success"], response
        return response["data"]

    def run(self, message, **params):
        assert self.data("prompt", message=message, **params) == {"disposition": "started"}
        return self.until("agent_settled")

    def seen(self, kind):
        return [line for line in self.lines if line["type"] == kind]

    def finish(self):
        """End the input, read the rest, and give the exit code."""
        self.process.stdin.close()
        while self.process.stdout.peek(1):
            self.read()
        return self.process.wait(30)
