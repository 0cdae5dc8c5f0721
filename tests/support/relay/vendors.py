"""What particular models refuse, beyond the rules of their protocol."""

import base64
import math
import re
import struct
from collections.abc import Iterator
from typing import Any

from tests.support.relay.rejection import require
from tests.support.relay.request import CHAT, MESSAGES, RESPONSES, Request

MAX_PATCHES = 30_000
PATCH_PX = 32


def check(request: Request) -> None:
    for protocols, models, rule in _RULES:
        if request.protocol in protocols and re.search(models, request.model.lower()):
            rule(request.body)


def _adaptive_only(body: Any) -> None:
    require(
        body.get("thinking", {}).get("type") != "enabled",
        '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".',
    )


def _always_thinks(body: Any) -> None:
    require(
        body.get("thinking", {}).get("type") != "disabled",
        '"thinking.type.disabled" is not supported for this model.',
    )


def _effort_alone(body: Any) -> None:
    both = {"thinking", "reasoning_effort"} <= body.keys()
    require(not both, "cannot specify both 'thinking' and 'reasoning_effort'")


def _no_developer_role(body: Any) -> None:
    require(all(m["role"] != "developer" for m in body["messages"]), "Unexpected message role.")


def _roles_alternate(body: Any) -> None:
    """As in Mistral's chat templates, which skip calls and their results when they count."""
    roles = [m["role"] for m in body["messages"] if m["role"] != "tool" and "tool_calls" not in m]
    roles = roles[1:] if roles[0] == "system" else roles
    require(
        all(role == ("user", "assistant")[at % 2] for at, role in enumerate(roles)),
        "Conversation roles must alternate user/assistant/user/assistant/...",
    )


def _patch_limit(body: Any) -> None:
    for url, detail in _images(body):
        head = base64.b64decode(url.partition(",")[2][:32])
        if detail not in ("low", "high") and head[12:16] == b"IHDR":
            sides = struct.unpack(">II", head[16:24])
            patches = math.prod(math.ceil(side / PATCH_PX) for side in sides)
            require(
                patches <= MAX_PATCHES,
                f"The image you provided requires {patches} patches after processing, "
                f"exceeding the limit of {MAX_PATCHES}.",
            )


def _images(body: Any) -> Iterator[tuple[str, str | None]]:
    """Each image's address and `detail`, on Chat or Responses."""
    for item in body.get("messages") or body["input"]:
        content = item.get("content") or item.get("output") if isinstance(item, dict) else None
        for part in content if isinstance(content, list) else ():
            if part["type"] == "input_image":
                yield part["image_url"], part.get("detail")
            elif part["type"] == "image_url":
                yield part["image_url"]["url"], part["image_url"].get("detail")


_RULES = (
    ((MESSAGES,), r"claude-(fable|opus-4.[78]|(opus|sonnet|haiku)-5)", _adaptive_only),
    ((MESSAGES,), r"claude-(fable|(opus|sonnet)-5.[56])", _always_thinks),
    ((CHAT,), r"kimi-k[23]", _effort_alone),
    ((CHAT,), r"qwen", _no_developer_role),
    ((CHAT,), r"stral|gemma", _roles_alternate),
    ((CHAT, RESPONSES), r"gpt-(5\.6|6)", _patch_limit),
)
