"""One request to a model, and the credential that goes with it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field, replace
from typing import Any, Literal

from ama.domain.cache.record import Retention
from ama.domain.conversation.messages import Message, SystemMessage, ToolSpec
from ama.domain.conversation.size import message_tokens
from ama.domain.models.failure import LEVEL, LIMIT, OMIT, SWITCH, Remedy
from ama.domain.models.model import Model, ThinkingLevel, nearest_level, thinking_fields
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
LEAST_OUTPUT_TOKENS = 1024
_DEFAULT_OUTPUT_TOKENS = 128_000
"""Some servers reserve the whole limit against a balance or a rate, and few replies need more."""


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
    """None: as much as the model allows. An encoder raises it to the least that is legal, never
    changing the thinking settings for it."""
    prompt_tokens: int | None = None
    """The caller's estimate, where it has one."""
    retention: Retention = "short"
    pruned_through: tuple[str, ...] = ()
    """The call ids of the results at which pruning stopped. The next pruning leaves the history up
    to there as it is, so that part is worth a cache entry of its own."""
    cache_key: str | None = None
    wants_flex: bool = False
    """Ask for the slower tier at half price, where the model has one."""
    purpose: Purpose = "turn"
    """`warm` asks for the protocol's smallest request that renews the cache."""
    remedies: frozenset[Remedy] = frozenset()
    edit_payload: PayloadEditor | None = None
    """A host's last look at the body; it returns another, or None to keep it."""

    @property
    def output_limit(self) -> int:
        if self.max_tokens is None:
            return usual_output_limit(self.model)
        return min(self.max_tokens, self.model.max_tokens)

    @property
    def uses_long_retention(self) -> bool:
        return self.retention == "long" and self.model.long_retention != "absent"

    @property
    def uses_flex(self) -> bool:
        return self.wants_flex and self.model.compat.supports_flex_tier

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
        room = output_room(window, self.estimated_prompt_tokens())
        return replace(self, max_tokens=room) if room < self.output_limit else self

    def corrected(self, remedies: Collection[Remedy]) -> "ModelRequest":
        """The request to send: with these remedies added, and within the window."""
        if not remedies:
            return self.within_window()
        model = corrected_model(self.model, remedies)
        request = replace(self, model=model, remedies=self.remedies.union(remedies))
        if any(remedy.kind in (LEVEL, SWITCH) for remedy in remedies):
            request = replace(request, thinking=nearest_level(model, self.thinking))
        if all(remedy.kind != LIMIT for remedy in remedies):
            return request.within_window()
        # As the request's own limit, so that no sampling parameter lifts it again.
        fitting = replace(request, max_tokens=None).within_window().output_limit
        return replace(request, max_tokens=min(fitting, request.output_limit))


def usual_output_limit(model: Model) -> int:
    """The output that a request asks for. Only a configured limit may pass the default."""
    is_configured = model.origins.get("max_tokens") == "config"
    return model.max_tokens if is_configured else min(model.max_tokens, _DEFAULT_OUTPUT_TOKENS)


def output_room(window: int, prompt_tokens: int) -> int:
    free = window - prompt_tokens - _FRAMING_TOKENS
    return max(LEAST_OUTPUT_TOKENS, int(free * _OUTPUT_SHARE))


def corrected_model(model: Model, remedies: Collection[Remedy]) -> Model:
    """The model with the remedies that change its limits, switches and levels."""
    for remedy in remedies:
        change: dict[str, Any] = {remedy.subject: remedy.value}
        if remedy.kind == SWITCH:
            model = replace(model, compat=replace(model.compat, **change))
        elif remedy.kind == LEVEL:
            model = replace(model, thinking_map={**model.thinking_map, remedy.subject: None})
        elif remedy.kind == OMIT and remedy.subject in set().union(*thinking_fields(model)):
            # So that a level which is no longer sent is no longer shown.
            omitted = tuple(sorted({*model.compat.omit_fields, remedy.subject}))
            model = replace(model, compat=replace(model.compat, omit_fields=omitted))
        elif remedy.kind == LIMIT:
            known = getattr(model, remedy.subject)
            if known is None or known > remedy.value:
                model = replace(model, **change)
    if model.input_limit and model.context_window and model.input_limit >= model.context_window:
        return replace(model, input_limit=None)
    return model
