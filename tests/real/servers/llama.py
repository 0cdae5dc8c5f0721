"""llama.cpp running SmolLM2-360M: a real model behind Chat, Responses and Messages."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.real.servers.install import CACHE, from_conda, installed, make_venv, run
from tests.real.servers.process import HOST, serving
from tests.support.ports import free_port

PACKAGE = "llama.cpp=9222=cpu*"
WEIGHTS = "HuggingFaceTB/SmolLM2-360M-Instruct"
WEIGHT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Llama:
    url: str  # without /v1
    model = "smol"
    window_tokens = 8192
    # The model is small: it needs this wording, and may repeat the call after its result.
    tool_prompt = "Use the read tool on path a.txt. Answer with a <tool_call> only."


def model_file() -> Path:
    return installed("model", WEIGHTS, _build_model) / "model.gguf"


@contextmanager
def serve_llama() -> Iterator[Llama]:
    port = free_port()
    command = [
        _programs() / "llama-server",
        *("--model", model_file(), "--alias", Llama.model),
        *("--host", HOST, "--port", port, "--offline"),
        *("--ctx-size", Llama.window_tokens, "--parallel", 1, "--temp", 0),
        *("--threads", max(1, (os.cpu_count() or 1) // 2)),
        *("--chat-template-file", HERE / "tools.jinja"),
    ]
    with serving(command, port, "/health") as url:
        yield Llama(url)


def _programs() -> Path:
    return from_conda("llama", PACKAGE)


def _build_model(folder: Path) -> None:
    folder.mkdir()
    with TemporaryDirectory(dir=CACHE) as scratch:
        venv, weights, full = (Path(scratch, name) for name in ("venv", "weights", "f16.gguf"))
        make_venv(venv, "gguf>=0.19,<0.20", "huggingface_hub>=2,<3")
        run(venv / "bin" / "hf", "download", WEIGHTS, *WEIGHT_FILES, "--local-dir", weights)
        run(venv / "bin" / "python", HERE / "to_gguf.py", weights, full)
        run(_programs() / "llama-quantize", full, folder / "model.gguf", "Q8_0")
