"""The script that the fake provider plays."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ama.adapters.config import jsonc
from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase

FaultKind = Literal[
    "rate_limit", "overloaded", "server", "auth", "overflow", "network", "custom", "disconnect"
]


class _Strict(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False
    )


class Call(_Strict):
    name: str
    arguments: dict[str, Any] | str = Field(default_factory=dict)
    """Text is played as it is, so it may be broken JSON."""
    id: str | None = None


class Step(_Strict):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    tool_call: Call | None = None
    delay_ms: float | None = Field(None, ge=0)
    chunk_size: int | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if [self.text, self.thinking, self.tool_call, self.delay_ms].count(None) != 3:
            raise ValueError(phrase("needs exactly one of text, thinking, toolCall and delayMs"))
        return self


class Counts(_Strict):
    input: int | None = Field(None, ge=0)
    output: int | None = Field(None, ge=0)
    cache_read: int | None = Field(None, ge=0)
    cache_write: int | None = Field(None, ge=0)


class Fault(_Strict):
    kind: FaultKind
    message: str | None = None
    status: int | None = Field(None, ge=400, le=599)


class Response(_Strict):
    steps: tuple[Step, ...] = ()
    text: str | None = None
    delay_ms: float = Field(0, ge=0)
    stop_reason: Literal["stop", "length", "toolUse", "refusal"] = "stop"
    usage: Counts | None = None
    error: Fault | None = None


class Script(_Strict):
    version: Literal[1] = 1
    responses: tuple[Response, ...]
    when_exhausted: Literal["echo", "repeat-last", "error"] = "echo"


def parse_script(data: object, source: object = "The fake script") -> Script:
    whole = data if isinstance(data, dict) else {"responses": data}
    return jsonc.checked(whole, Script.model_validate, source)


def load_script(path: Path) -> Script:
    try:
        return parse_script(jsonc.read(path), path)
    except FileNotFoundError:
        message = phrase(
            "AMA_FAKE_SCRIPT names {path}, which does not exist. Correct or unset it.", path=path
        )
        raise ConfigError(message) from None
