"""A request as it arrived, and what it says in terms common to all protocols."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tests.support.relay.billing import Bill, Usage, count_tokens

CHAT = "openai-completions"
RESPONSES = "openai-responses"
MESSAGES = "anthropic-messages"
GEMINI = "google-generative-ai"
PROTOCOLS = (CHAT, RESPONSES, MESSAGES, GEMINI)

IMAGE_TOKENS = 1000


class Block(NamedTuple):
    kind: Literal["tool", "text", "thinking", "image", "call", "result", "effort"]
    text: str = ""  # of a tool its definition, of a call its arguments, of an image its data
    name: str = ""
    id: str = ""
    signature: str | None = None
    ttl: str | None = None  # "5m" or "1h" where the block carries `cache_control`
    is_error: bool = False
    images: tuple[str, ...] = ()  # inside a result

    @property
    def tokens(self) -> int:
        if self.kind == "image":
            return IMAGE_TOKENS
        if self.kind == "result":
            return count_tokens(self.text) + IMAGE_TOKENS * len(self.images)
        return count_tokens(self.text) + count_tokens(self.name)

    @property
    def content(self) -> "Block":
        """The block without its cache marker."""
        return self._replace(ttl=None) if self.ttl else self


class Message(NamedTuple):
    role: str  # "user" (tool results too), "assistant" or "system"
    blocks: list[Block]

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.kind == "text")


@dataclass
class Request:
    method: str
    path: str  # without the query
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    raw: bytes = field(repr=False)
    at: float = 0  # on the relay's clock
    protocol: str = ""
    body: Any = field(default=None, repr=False)

    model: str = ""
    tool_blocks: list[Block] = field(default_factory=list, repr=False)
    system_blocks: list[Block] = field(default_factory=list, repr=False)
    messages: list[Message] = field(default_factory=list, repr=False)  # same-role runs are merged
    settings: str = ""  # those that void cached messages: thinking, effort, tool choice
    max_tokens: int | None = None  # 0 for a prewarm
    stream: bool = False
    is_warming: bool = False  # a prewarm, or an earlier prompt again with a cap of 16 or less

    status: int = 0
    rejection: str | None = None
    bill: Bill = field(default_factory=Bill)
    disconnected: bool = False  # the client left before the reply's end

    @property
    def usage(self) -> Usage:
        return self.bill.usage

    @property
    def system(self) -> str:
        return "\n".join(block.text for block in self.system_blocks)

    @property
    def tools(self) -> list[str]:
        return [block.name for block in self.tool_blocks]

    @property
    def blocks(self) -> list[Block]:
        """The whole prompt, in the order in which it is cached."""
        history = [block for message in self.messages for block in message.blocks]
        return self.tool_blocks + self.system_blocks + history

    @property
    def prompt_tokens(self) -> int:
        return sum(block.tokens for block in self.blocks)

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "call"]

    @property
    def tool_results(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "result"]

    @property
    def effort(self) -> str | None:
        """The effort that the reply is given: that of the last change, else the request's own."""
        own = self.body.get("output_config") or self.body.get("reasoning") or {}
        changes = (block.text for block in reversed(self.blocks) if block.kind == "effort")
        return next(changes, own.get("effort"))

    @property
    def is_flex(self) -> bool:
        return self.body.get("serviceTier" if self.protocol == GEMINI else "service_tier") == "flex"

    @property
    def last_user_text(self) -> str:
        """The last text block that a user message holds."""
        said = (m for m in reversed(self.messages) if m.role == "user")
        return next((b.text for m in said for b in reversed(m.blocks) if b.kind == "text"), "")

    def add(self, role: str, blocks: list[Block]) -> None:
        if role == "system" and not self.messages:
            self.system_blocks += blocks
        elif self.messages and self.messages[-1].role == role:
            self.messages[-1].blocks.extend(blocks)
        else:
            self.messages.append(Message(role, blocks))

    def drop_content(self) -> None:
        self.raw, self.body = b"", None
        self.tool_blocks, self.system_blocks, self.messages = [], [], []


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
