"""Every key of config.json. Types and defaults come from the domain's settings."""

from collections.abc import Sequence
from typing import Any, get_args

from pydantic_core import core_schema as core

from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.provider_schema import PROVIDERS
from ama.adapters.config.shapes import (
    BASE_URL,
    COUNT,
    FLAG,
    NAME,
    POSITIVE_COUNT,
    TEXT,
    VERSION,
    array,
    either,
    key,
    nullable,
    one_of,
    record,
    record_of,
    text_like,
)
from ama.application.ports.system import Warn
from ama.domain import settings
from ama.domain.cache.record import Retention
from ama.domain.errors import ConfigError
from ama.domain.models.model import ThinkingLevel
from ama.domain.permissions.rule import NOT_A_RULE, RULE_SYNTAX
from ama.domain.phrase import phrase

_DEFAULTS = settings.Settings()
_RULES = array(text_like(RULE_SYNTAX, NOT_A_RULE))

_PERMISSION = record_of(
    settings.PermissionSettings,
    {
        "mode": "What may run without asking.",
        "allow": "Rules for calls that need no approval, such as `bash(make*)`.",
        "deny": "Rules for calls that never run. They outrank `allow`.",
        "ask": "Rules for calls that always need approval. They outrank `allow` and the mode.",
        "builtinDeny": "Also deny writing in `.git`, and all access to `.ssh`.",
    },
    mode=one_of(*get_args(settings.PermissionMode)),
    allow=_RULES,
    deny=_RULES,
    ask=_RULES,
)

_SANDBOX = record_of(
    settings.SandboxSettings,
    {
        "writable": "More folders that commands may write. Each starts with `/` or `~/`.",
        "network": "Let commands use the network, and reach this machine's servers.",
    },
    # A relative path could lead through a link that came with the project.
    writable=array(text_like(r"~?/[^\0]*", phrase("should start with / or ~/"))),
)

_COMPACTION = record_of(
    settings.CompactionSettings,
    {
        "enabled": "Shrink the history when the context window fills.",
        "reserveTokens": "Room kept free in the window.",
        "keepRecentTokens": "Recent history that a summary leaves as it is.",
        "maxContextTokens": "Shrink the history before a prompt passes this size. Without it, "
        "ama stays under the window and under a price tier that doubles the rate.",
        "prune": "Clearing old tool results, which comes before a summary.",
        "pruneExclude": "Tools whose results are never cleared.",
    },
    maxContextTokens={**POSITIVE_COUNT, "ge": 20_000},
    prune=record_of(
        settings.PruneSettings,
        {
            "keepResults": "How many of the latest results stay.",
            "clearAtLeast": "The least gain, in tokens, that is worth a cache miss.",
            "toSaveMoney": "Also clear them when that lowers the bill, not only to make room.",
        },
        clearAtLeast=either(
            COUNT, one_of("auto"), rule=phrase("should be a token count or 'auto'")
        ),
    ),
)

_RETRY = record_of(
    settings.RetrySettings,
    {
        "enabled": "Retry after rate limits, overload and network faults.",
        "maxRetries": "Retries for one request.",
        "baseDelayMs": "The first wait. Each later one doubles.",
        "maxDelayMs": "The longest wait.",
    },
)

_REQUEST = record_of(
    settings.RequestSettings,
    {
        "idleTimeoutMs": "The longest silence inside a reply. 0 is no limit.",
        "firstOutputTimeoutMs": "The longest wait for a reply to begin. 0 is no limit. "
        "If unset, `idleTimeoutMs`, and six times that for a local server. On flex, 15 minutes.",
        "serviceTier": "`flex` is slower and half the price, on OpenAI's and Google's own hosts.",
    },
)

_TOOLS = record_of(
    settings.ToolSettings,
    {
        "preset": "`minimal` leaves out `grep`, `glob` and `task`.",
        "default": "Changes to the preset: `+name` adds a tool and `-name` takes one away.",
        "disabled": "Tools that the model never gets.",
        "maxToolResultChars": "The longest tool result. Unset: 30,000, and 120,000 for `read`.",
        "bashTimeoutMs": "The time limit of a command that sets none.",
    },
    maxToolResultChars=POSITIVE_COUNT,
    bashTimeoutMs=POSITIVE_COUNT,
)

_CODEMODE = record_of(
    settings.CodemodeSettings,
    {"mode": "Whether the model may call tools from a script. `auto`: if it has an MCP server."},
    mode=one_of("auto", "on", "off"),
)

_TASK = record_of(
    settings.TaskSettings,
    {"models": "Models that a sub-task may use without asking, besides the session's own."},
)

_LIMITS = record_of(
    settings.Limits,
    {
        "maxTurns": "Stop a run after this many model turns. No limit if unset.",
        "maxCostUsd": "Stop at this cost in US dollars. No limit if unset.",
    },
    maxTurns=nullable(POSITIVE_COUNT),
)

_CACHE = record_of(
    settings.CacheSettings,
    {
        "warming": "When to renew the cache before it expires.",
        "retention": "How long the vendor should keep the cache. `auto` is `short` "
        "until your pauses show that `long` pays.",
        "minSavingsUsd": "The least expected saving that is worth a warming.",
        "missNotices": "Announce costly cache misses.",
        "warmSubagents": "Warm the caches of sub-tasks too.",
    },
    retention=core.no_info_after_validator_function(
        lambda written: written or "auto", nullable(one_of("auto", *get_args(Retention)))
    ),
)

_CHATGPT = record_of(
    settings.ChatGptSettings,
    {
        "flavor": "The way to sign in.",
        "clientId": "An OAuth client id in place of the flavor's own.",
        "issuer": "An OAuth issuer in place of OpenAI's.",
        "originator": "The `originator` that the `codex` flavor sends.",
        "redirectPorts": "Ports to try for the login's callback, in place of the flavor's own.",
        "clientVersion": "The client version that the `codex` flavor reports.",
    },
    issuer=nullable(BASE_URL),
    redirectPorts=array(core.int_schema(strict=True, ge=0, le=65535)),
)

_HOOKS = record(
    timeoutMs=key(
        POSITIVE_COUNT,
        "The time limit of a hook that sets none.",
        default=_DEFAULTS.hook_timeout_ms,
    )
)

_SKILLS = record(dirs=key(array(NAME), "More folders of skills.", default=_DEFAULTS.skill_dirs))

_IMAGES = record(
    resize=key(
        one_of("auto", "off"),
        "Shrink an image that is over the endpoint's limit. `off` refuses it.",
        default="auto" if _DEFAULTS.resize_images else "off",
    )
)

_UI = record(
    language=key(
        one_of("auto", "zh", "en"),
        "The language of ama's own words. `auto` follows the system's locale.",
        default="auto",
    ),
    replyLanguage=key(
        nullable(
            text_like(r"[^\0-\x1f]{1,60}", phrase("should be one line of up to 60 characters"))
        ),
        "The language that the model is asked to answer in, such as `Chinese`.",
    ),
)


def _usable_ui(written: dict[str, Any], source: object, warn: Warn | None) -> dict[str, Any]:
    """The keys of `ui` that ama can use. A file may hold anything there, so no fault stops it."""
    usable: dict[str, Any] = {}
    ui_format = FileFormat(_UI)
    for name, setting in written.items():
        try:
            usable |= ui_format.check({name: setting}, source, at=("ui",))
        except ConfigError as error:
            if warn:
                warn(error.message)
    return usable


class _ConfigFormat(FileFormat):
    """It also takes the `permissions` block of Claude Code's settings."""

    def check(
        self, value: object, source: object, warn: Warn | None = None, *, at: Sequence[str] = ()
    ) -> dict[str, Any]:
        if isinstance(value, dict) and "permissions" in value:
            from ama.adapters.config.claude_permissions import with_pasted_permissions

            value = with_pasted_permissions(value, source)
        if isinstance(value, dict) and isinstance(value.get("ui"), dict):
            value = value | {"ui": _usable_ui(value["ui"], source, warn)}
        return super().check(value, source, warn, at=at)


CONFIG = _ConfigFormat(
    record(
        **{"$schema": key(TEXT, "Where editors find this file's schema.")},
        version=VERSION,
        defaultModel=key(
            nullable(NAME),
            "`provider/model` or `provider/model@channel`. If unset, ama picks one that has a key.",
        ),
        fallbackModel=key(
            nullable(
                either(NAME, array(NAME), rule=phrase("should be a model or an array of models"))
            ),
            "One model or several, tried in order when the chosen one is overloaded or failing.",
        ),
        thinkingLevel=key(
            one_of(*get_args(ThinkingLevel)),
            "How hard a reasoning model thinks.",
            default=_DEFAULTS.thinking_level,
        ),
        permission=key(_PERMISSION, "What tools may do."),
        sandbox=key(_SANDBOX, "What commands may do in the `auto` mode."),
        compaction=key(_COMPACTION, "Keeping the history within the context window."),
        retry=key(_RETRY, "Trying a failed request again."),
        request=key(_REQUEST, "Time limits of a request."),
        tools=key(_TOOLS, "The model's tools."),
        codemode=key(_CODEMODE, "Scripts that call tools."),
        task=key(_TASK, "Sub-tasks."),
        limits=key(_LIMITS, "Budgets."),
        cache=key(_CACHE, "The prompt cache."),
        auth=key(record(chatgpt=key(_CHATGPT, "The ChatGPT login.")), "Logins."),
        hooks=key(_HOOKS, "The commands in hooks.json."),
        skills=key(_SKILLS, "Skills."),
        images=key(_IMAGES, "Attached images."),
        bell=key(
            FLAG,
            "Whether the terminal rings when ama has a question, or has finished long work.",
            default=_DEFAULTS.bell,
        ),
        ui=key(_UI, "Languages."),
        providers=key(PROVIDERS, "Your own providers, and changes to built-in ones, by id."),
    )
)
