"""Ollama with a home and a port of its own, serving SmolLM2-360M under three templates."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.real.servers.install import from_conda
from tests.real.servers.llama import model_file
from tests.real.servers.process import HOST, serving
from tests.support.ports import free_port

PACKAGE = "ollama=0.24=cpu*"
# Ollama works out a model's abilities from the fields that its template uses.
_TURNS = "{{ range .Messages }}<|im_start|>{{ .Role }}\n%s{{ .Content }}<|im_end|>\n{{ end }}"
_THOUGHT = "{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}"
_TOOLS = "{{ range .Tools }}{{ .Function.Name }}\n{{ end }}"
_REPLY = "<|im_start|>assistant\n"
_MODELS = {
    "fixed": (_TOOLS + _TURNS % "" + _REPLY, "PARAMETER num_ctx 2048"),
    "smol": (_TOOLS + _TURNS % _THOUGHT + _REPLY, ""),
    "plain": (_TURNS % "" + _REPLY, ""),
}


@dataclass(frozen=True)
class Ollama:
    url: str  # without /v1
    window_tokens = 3072
    """Neither Ollama's default nor the 8192 that the model was trained for."""

    def unload(self) -> None:
        with httpx.Client(base_url=self.url, trust_env=False, timeout=60) as http:
            while running := http.get("/api/ps").json()["models"]:
                http.post("/api/generate", json={"model": running[0]["name"], "keep_alive": 0})


@contextmanager
def serve_ollama() -> Iterator[Ollama]:
    program, weights, port = from_conda("ollama", PACKAGE) / "ollama", model_file(), free_port()
    with TemporaryDirectory() as home:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_HOST": f"{HOST}:{port}",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(Ollama.window_tokens),
        }
        with serving([program, "serve"], port, "/api/version", env=env) as url:
            for name, (template, parameter) in _MODELS.items():
                modelfile = Path(home, name)
                lines = (f"FROM {weights}", f'TEMPLATE """{template}"""', parameter)
                # Its OpenAI endpoint overrides a temperature, so this keeps the answers the same.
                modelfile.write_text("\n".join((*lines, "PARAMETER top_k 1")))
                create = [program, "create", name, "--file", modelfile]
                subprocess.run(create, env=env, capture_output=True, check=True)
            server = Ollama(url)
            try:
                yield server
            finally:
                server.unload()  # Its runners are processes that would outlive it.
