"""A model as it is called: one id on one channel, with every setting decided."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import Any, Literal, get_args

from ama.domain.text import host_of
from ama.domain.usage import Prices
from ama.domain.value import value

Api = Literal[
    "openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai", "fake"
]
ThinkingControl = Literal["level", "switch", "none"]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
ThinkingFormat = Literal["openai", "openrouter", "together", "deepseek", "zai", "qwen", "none"]
ThinkingMap = Mapping[str, str | int | None]
"""What to send for a level. None: the model lacks that level."""


@value
class ModelRef:
    provider: str
    id: str
    channel: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.id}" + (f"@{self.channel}" if self.channel else "")


@value
class AuthHeader:
    header: str
    prefix: str = ""


@value
class PromptCache:
    """Lifetimes in seconds, where the vendor promises them."""

    short: float | None = None
    long: float | None = None
    min_tokens: int | None = None


@value
class Compat:
    """How an endpoint departs from its protocol. The defaults are the cautious choices."""

    accepts_consecutive_user_messages: bool = False
    # Chat Completions
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    supports_developer_role: bool = False
    supports_usage_in_streaming: bool = True
    supports_finish_reason: bool = True
    supports_reasoning_effort: bool = False
    supports_effort_with_tools: bool = True
    thinking_format: ThinkingFormat = "openai"
    thinking_token_budget_field: str | None = None
    requires_reasoning_content_on_assistant_messages: bool = False
    requires_tool_result_name: bool = False
    requires_assistant_after_tool_result: bool = False
    supports_mid_convo_system_messages: bool = False
    cache_control_format: Literal["anthropic", "none"] = "none"
    supports_strict_tools: bool = False
    supports_store: bool = False
    tool_call_id_format: Literal["default", "mistral"] = "default"
    send_image_detail: bool = False
    # Chat Completions and Messages
    stream_tool_arguments: bool = False
    # Messages
    accepts_unsigned_thinking: bool = False
    send_interleaved_thinking_beta: bool = False
    send_cache_control: bool = True
    adaptive_thinking: bool = False
    binds_thinking: bool = False
    supports_cache_control_on_tools: bool = True
    max_cache_breakpoints: int = 4
    # Responses
    system_prompt_in_input: bool = False
    supports_reasoning_summary: bool = False
    tools_in_namespace: bool = False
    omit_fields: tuple[str, ...] = ()
    """Top-level request fields that the endpoint is known to refuse."""
    # Gemini
    supports_thought_signature: bool = True
    supports_function_response_parts: bool = False
    # Local servers
    supports_ollama_api: bool = False
    """The server is Ollama, whose own API tells a model's window and abilities."""
    # Caching
    send_prompt_cache_key: bool = False
    send_session_affinity_headers: bool = False
    supports_long_cache_retention: bool | None = None
    """None: nobody has said, so it is tried if the model has a long lifetime."""
    supports_explicit_prompt_cache_mode: bool = False
    supports_prewarm: bool = False
    """The endpoint renews its cache with no output: `max_tokens: 0`, or `prewarm`."""
    cache_reporting: Literal["auto", "silent", "reported"] = "auto"
    supports_mid_convo_effort: bool = False
    # The flex tier
    supports_flex_tier: bool = False
    flex_discounts_cache_reads: bool = True


@value
class Sibling:
    """The older model of the same family that a new one takes its settings from."""

    id: str
    prices: Prices | None
    """Good enough to manage the cache by, but never shown as the new model's."""


@value
class Model:
    provider: str
    id: str
    api: Api
    base_url: str
    channel: str | None = None
    name: str = ""
    auth_header: AuthHeader | None = None
    """None: the protocol's usual header."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    compat: Compat = field(default_factory=Compat)
    context_window: int | None = None
    input_limit: int | None = None
    max_tokens: int = 8192
    reasoning: bool = False
    accepts_images: bool = False
    thinking_map: ThinkingMap = field(default_factory=dict)
    prices: Prices | None = None
    peak_hours: tuple[int, ...] = ()
    """If any, the weekday hours in UTC when `prices` hold. Otherwise it costs half."""
    sibling: Sibling | None = None
    """Set for a model that is newer than ama's data."""
    prompt_cache: PromptCache = field(default_factory=PromptCache)
    sampling_params: Mapping[str, Any] = field(default_factory=dict)
    subscription: bool = False
    """Paid for by a plan, not by the token."""
    status: Literal["beta", "deprecated"] | None = None
    calls_tools: bool = True
    """False only where models.dev says so."""
    channels: tuple[str, ...] = ()
    """Every channel that serves this model, the preferred one first."""
    origins: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where each field's value came from."""

    @cached_property
    def ref(self) -> ModelRef:
        return ModelRef(self.provider, self.id, self.channel)

    @cached_property
    def host(self) -> str:
        return host_of(self.base_url)

    @property
    def long_retention(self) -> Literal["offered", "untried", "absent"]:
        said = self.compat.supports_long_cache_retention
        if said:
            return "offered"
        return "untried" if said is None and self.prompt_cache.long else "absent"

    @property
    def has_only_sibling_data(self) -> bool:
        """Whether newer data from models.dev could give it a price."""
        return self.sibling is not None and self.prices is None and not self.subscription

    @property
    def cache_prices(self) -> Prices | None:
        """The prices that decide when warming, long retention, pruning and compaction pay."""
        return self.prices or (self.sibling.prices if self.sibling else None)


LEVELS: tuple[ThinkingLevel, ...] = get_args(ThinkingLevel)
ANSWER_TOKENS = 1024
_BUDGET_TOKENS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384}
_THINKING_SWITCHES = {
    "qwen": "enable_thinking",
    "deepseek": "thinking",
    "zai": "thinking",
    "together": "reasoning",
}
_RARE_LEVELS = ("xhigh", "max")
"""A model has one of these only if its map names it."""


def thinking_control(model: Model) -> ThinkingControl:
    """What a request on the model's channel can say about thinking: how much, or only whether."""
    if not model.reasoning:
        return "none"
    levels, switches = thinking_fields(model)
    if levels.difference(model.compat.omit_fields):
        return "level"
    return "switch" if switches.difference(model.compat.omit_fields) else "none"


def thinking_fields(model: Model) -> tuple[set[str], set[str]]:
    """The request fields that carry the level, and those that only switch thinking on or off."""
    compat, style = model.compat, model.compat.thinking_format
    if model.api == "anthropic-messages" and compat.adaptive_thinking:
        return {"output_config"}, {"thinking"}
    if model.api != "openai-completions":
        return {"reasoning" if model.api == "openai-responses" else "thinking"}, set()
    if style in ("openrouter", "none"):
        return {"reasoning"} if style == "openrouter" else set(), set()
    takes_effort = compat.supports_reasoning_effort and compat.supports_effort_with_tools
    effort = "reasoning_effort" if takes_effort else None
    switch = _THINKING_SWITCHES.get(style)
    levels = filter(None, (effort, compat.thinking_token_budget_field))
    return set(levels), {switch} if switch else set()


def supported_levels(model: Model) -> tuple[ThinkingLevel, ...]:
    if thinking_control(model) == "none":
        return ("off",)
    mapped = model.thinking_map
    levels = (x for x in LEVELS if mapped.get(x, None if x in _RARE_LEVELS else x) is not None)
    return tuple(levels) or ("off",)


def nearest_level(model: Model, wanted: ThinkingLevel) -> ThinkingLevel:
    """The wanted level, else the next higher one that the model has, else its highest."""
    supported = supported_levels(model)
    higher = (level for level in LEVELS[LEVELS.index(wanted) :] if level in supported)
    return next(higher, supported[-1])


def changes_level_in_history(model: Model, level: ThinkingLevel) -> bool:
    """Whether this level can be set in the history, which leaves the cached prefix as it is."""
    takes_effort = model.api == "openai-responses" or (
        model.api == "anthropic-messages" and model.compat.adaptive_thinking
    )
    return model.compat.supports_mid_convo_effort and takes_effort and level != "off"


def cached_level(model: Model, level: ThinkingLevel) -> str:
    """The level as the cache sees it: a change keeps the cache only if this stays the same."""
    return "any" if changes_level_in_history(model, level) else level


def budget_tokens(model: Model, level: ThinkingLevel) -> int:
    """Taken from the model's output limit, not a request's: a new budget voids the cache."""
    mapped = model.thinking_map.get(level)
    usual = _BUDGET_TOKENS.get("high" if level in _RARE_LEVELS else level, 0)
    wanted = mapped if isinstance(mapped, int) else usual
    return min(wanted, max(0, model.max_tokens - ANSWER_TOKENS))
