"""The contenders, and how each is given the same work."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.peers import install
from tests.benchmarks.peers.streams import CHAT, GEMINI, MESSAGES, MODEL, PROTOCOLS, RESPONSES

_APIS = {
    CHAT: ("openai-completions", "/v1"),
    MESSAGES: ("anthropic-messages", ""),
    RESPONSES: ("openai-responses", "/v1"),
    GEMINI: ("google-generative-ai", "/v1beta"),
}


def relay(protocol, url):
    """One provider, in the form that both ama and pi read."""
    api, path = _APIS[protocol]
    # The window is wide so that neither compacts the long conversation.
    model = {"id": MODEL, "contextWindow": 1_000_000}
    return {"baseUrl": url + path, "api": api, "apiKey": "sk-benchmark", "models": [model]}


def environment(home):
    return {
        "HOME": str(home),
        "TMPDIR": str(home),  # Node keeps pi's compiled code here.
        "PATH": os.pathsep.join((str(install.NODE / "bin"), "/usr/bin", "/bin")),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "AMA_CONFIG_DIR": str(home / "config"),
        "AMA_DATA_DIR": str(home / "data"),
        "PI_OFFLINE": "1",
        "PI_TELEMETRY": "0",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


@dataclass(frozen=True)
class Agent:
    name: str
    command: tuple
    protocols: tuple
    config_file: str
    config_head: tuple
    sessions_dir: str
    json_flags: tuple
    write_flags: tuple

    def configure(self, home, protocol, url, settings):
        path = home / self.config_file
        path.parent.mkdir(parents=True, exist_ok=True)
        config = dict(self.config_head, providers={"relay": relay(protocol, url)}, **settings)
        path.write_text(json.dumps(config))

    def argv(self, *args):
        return [*self.command, "--model", f"relay/{MODEL}", *args]


@dataclass(frozen=True)
class Library:
    name: str
    python: Path
    protocols: tuple

    def argv(self, protocol, url, calls):
        script = Path(__file__).with_name("library_client.py")
        return [self.python, "-I", script, self.name, json.dumps(relay(protocol, url)), str(calls)]


def _ama(*command):
    return Agent(
        name="ama",
        command=command,
        protocols=PROTOCOLS,
        config_file="config/config.json",
        config_head=(("version", 1),),
        sessions_dir="data/sessions",
        json_flags=("--output-format", "stream-json"),
        write_flags=("--permission-mode", "auto-edit"),
    )


def contenders(*, peers):
    """ama comes first. Without peers it is the one that this Python imports."""
    if not peers:
        return [_ama(sys.executable, "-m", "ama"), Library("ama", Path(sys.executable), PROTOCOLS)]
    both, python = (CHAT, MESSAGES), install.LIBRARIES / "bin/python"
    pi = Agent(
        name="pi",
        command=(install.PI / "node_modules/.bin/pi",),
        protocols=both,
        config_file=".pi/agent/models.json",
        config_head=(),
        sessions_dir=".pi/agent/sessions",
        json_flags=("--mode", "json"),
        write_flags=(),
    )
    return [
        _ama(install.AMA / "bin/ama"),
        Library("ama", install.AMA / "bin/python", PROTOCOLS),
        pi,
        Library("openai", python, (CHAT,)),
        Library("anthropic", python, (MESSAGES,)),
        Library("pydantic-ai-slim", python, both),
        Library("litellm", python, both),
    ]
