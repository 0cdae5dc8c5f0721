"""The fields and switches that ama changes when a server refuses them. The first match wins.

Patterns are matched against what the server said, in lower case.
"""

from ama.domain.models.failure import DAY_S, MONTH_S
from ama.domain.value import value

UNKNOWN = (
    r"unknown (param|field|name|arg|key)|unrecogni[sz]ed|unsupported|unexpected|not support"
    r"|extra.(inputs|fields|forbidden)|not (permitted|allowed)|不支持|未知|无法识别"
)
"""The server does not take the field at all, whatever its value."""
BAD_VALUE = r"values?\b|one of|should be|must be|unknown variant|supported (levels|types)|取值"
_CLAUDE_THINKING = r"thinking\.(type|budget)|expected \W?thinking|when thinking is enabled"


@value
class OptionalField:
    """A field that a request works without. It is left out if it was sent and is named."""

    path: str
    """Names joined by dots. A list on the way stands for each of its items."""
    keep_s: float = MONTH_S
    only_if: str = ""
    """What the refusal must also say."""
    hint: str | None = None
    """Words that point to the field without naming it."""


@value
class Switch:
    """A compat switch, set if the request held `sent` and the refusal says `evidence`."""

    name: str
    value: bool | str
    sent: bytes
    evidence: str


SWITCHES = (
    Switch(
        "supports_mid_convo_effort", False, b'"type":"adaptive"', "mid-conversation-output-conf"
    ),
    Switch(
        "supports_mid_convo_effort",
        False,
        b'"content":[],"output_config"',
        r"messages\W\d+\W+output_config|per.(turn|message)|non-empty content|role.{0,40}system",
    ),
    Switch("supports_mid_convo_effort", False, b'"configuration_update"', r"configuration.update"),
    Switch("supports_long_cache_retention", False, b'"ttl":"12h"', r"\bttl\b|\b12h\b"),
    Switch(
        "supports_long_cache_retention",
        False,
        b'"ttl":"1h"',
        r"(?<![a-z])(ttl|1h)(?![a-z])|cache.?control|1.hour",
    ),
    Switch(
        "max_tokens_field",
        "max_completion_tokens",
        b'"max_tokens":',
        r"(use|使用) ?\W{0,2}max_completion_tokens",
    ),
    Switch(
        "max_tokens_field",
        "max_tokens",
        b'"max_completion_tokens":',
        rf"({UNKNOWN}).{{0,60}}max_completion_tokens|max_completion_tokens.{{0,60}}({UNKNOWN})",
    ),
    Switch(
        "system_prompt_in_input",
        False,
        b'"input":[{"role":"developer"',
        r"instructions (are|is) required|role.{0,80}developer|developer.{0,80}(role|one of)",
    ),
    Switch(
        "requires_assistant_after_tool_result",
        True,
        b'"role":"tool"',
        r"roles must alternate|role \W?user\W? after role \W?tool",
    ),
    Switch("accepts_unsigned_thinking", False, b'"signature":""', r"signature"),
    Switch(
        "supports_developer_role",
        False,
        b'"role":"developer"',
        r"role.{0,80}developer|developer.{0,80}(role|one of)"
        r"|unexpected message role|角色信息不正确",
    ),
    Switch(
        "supports_mid_convo_system_messages",
        False,
        b',{"role":"system"',
        r"role.{0,40}system|system.{0,20}(role|message)",
    ),
    Switch("adaptive_thinking", True, b'"budget_tokens":', r"use \W{0,2}thinking\.type\.adaptive"),
    Switch(
        "adaptive_thinking",
        False,
        b'"type":"adaptive"',
        r"adaptive thinking is not supported|[\"'`]adaptive"
        r"|thinking\W+type\W.{0,60}enabled\W+(or |and )?\W?disabled",
    ),
)

# A part comes before its whole, so that as little as possible is lost.
OPTIONAL_FIELDS = (
    # A day without the cache costs little, and the refusal may come from one upstream of many.
    OptionalField("prompt_cache_retention", DAY_S),
    OptionalField("prompt_cache_options.prewarm", DAY_S),
    OptionalField("prompt_cache_options.ttl", DAY_S),
    OptionalField("prompt_cache_options", DAY_S),
    OptionalField("prompt_cache_key", DAY_S),
    OptionalField("cache_control", DAY_S),
    OptionalField("include", hint=r"encrypted.content is not supported"),
    OptionalField("reasoning.summary", hint=r"reasoning summar"),
    OptionalField("thinking.display"),
    OptionalField("thinking.clear_thinking"),
    OptionalField("tools.eager_input_streaming"),
    OptionalField("tool_stream"),
    OptionalField("stream_options", hint=r"include_usage"),
    OptionalField("service_tier"),
    OptionalField("serviceTier", hint=r"service_tier"),
    OptionalField("top_k"),
    OptionalField("top_p"),
    OptionalField("temperature", hint=r"invalid temperature"),
    OptionalField("thinking", only_if=UNKNOWN, hint=r"cannot specify both \W{0,2}thinking"),
    OptionalField("reasoning_effort", only_if=UNKNOWN, hint=r"does not support thinking"),
    # A relay turned the effort into a kind of thinking that its Claude does not take.
    OptionalField("reasoning_effort", only_if=_CLAUDE_THINKING, hint=_CLAUDE_THINKING),
    OptionalField("enable_thinking", only_if=UNKNOWN),
    OptionalField("thinking_budget", only_if=UNKNOWN),
    OptionalField("output_config", only_if=UNKNOWN, hint=r"not support the effort parameter"),
    OptionalField("reasoning", only_if=UNKNOWN),
)
