"""One request to a model, and the credential that goes with it."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from typing import Any, Literal

from ama.domain.cache.record import Retention
from ama.domain.conversation.messages import Message, SystemMessage, ToolSpec
from ama.domain.conversation.size import message_tokens
from ama.domain.models.failure import Remedy
from ama.domain.models.model import Model, ThinkingLevel
from ama.domain.value import value

KeySource = Literal["cli", "auth-file", "config", "env", "oauth", "none"]


@value
class Credential:
    secret: str | None = field(default=None, repr=False)
    """None for a server that needs no key."""
    source: KeySource = "none"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent beside the key, such as the account that a login belongs to."""
    is_bearer: bool = False
    """The secret is a bearer token, whatever header the protocol takes keys in."""


Purpose = Literal["turn", "warm", "summary", "probe"]
PayloadEditor = Callable[[dict[str, Any]], dict[str, Any] | None]

_OUTPUT_SHARE = 0.75
"""Of the window's free part. The rest is for a prompt that is larger than its estimate."""
_FRAMING_TOKENS = 512
_LEAST_OUTPUT_TOKENS = 1024


@value
class ModelRequest:
    model: Model
    messages: tuple[Message, ...]
    """Already repaired: each call is followed by its result, ids are unique, and only this
    model's own signatures remain. A system message here is a later change of instructions.
    The same message is the same object from one request to the next."""
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    thinking: ThinkingLevel = "off"
    """A level that the model supports."""
    max_tokens: int | None = None
    """None: the model's limit. An encoder raises it to the least that is legal, never changing
    the thinking settings for it."""
    prompt_tokens: int | None = None
    """The caller's estimate, where it has one."""
    retention: Retention = "short"
    cache_key: str | None = None
    purpose: Purpose = "turn"
    """`warm` asks for the protocol's smallest request that renews the cache."""
    remedies: frozenset[Remedy] = frozenset()
    edit_payload: PayloadEditor | None = None
    """A host's last look at the body; it returns another, or None to keep it."""

    def estimated_prompt_tokens(self) -> int:
        if self.prompt_tokens is not None:
            return self.prompt_tokens
        head = SystemMessage({"": self.system}, self.tools)
        return sum(map(message_tokens, (head, *self.messages)))

    def within_window(self) -> "ModelRequest":
        """Servers refuse a prompt and an output limit that together pass the window."""
        window = self.model.context_window
        if window is None or self.max_tokens is not None:
            return self
        size = self.estimated_prompt_tokens()
        room = max(_LEAST_OUTPUT_TOKENS, int((window - size - _FRAMING_TOKENS) * _OUTPUT_SHARE))
        return replace(self, max_tokens=room) if room < self.model.max_tokens else self
