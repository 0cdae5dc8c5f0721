"""The `providers` section of config.json."""

from typing import get_args

from pydantic_core import core_schema as core

from ama.adapters.config.shapes import (
    AMOUNT,
    ANY_OBJECT,
    BASE_URL,
    COUNT,
    FLAG,
    NAME,
    POSITIVE_COUNT,
    TEXT,
    array,
    either,
    key,
    nullable,
    one_of,
    record,
    record_of,
    table,
    text_like,
    text_where,
)
from ama.domain.config import CHANNEL_NAME, PROVIDER_ID, is_header_value
from ama.domain.models.model import Api, Compat, Model, PromptCache, ThinkingLevel
from ama.domain.phrase import phrase

_SWITCHES = {
    "acceptsConsecutiveUserMessages": "When false, user messages in a row are sent as one.",
    "maxTokensField": "Chat: the name of the output limit.",
    "supportsDeveloperRole": "Chat: give reasoning models the system prompt as `developer`.",
    "supportsUsageInStreaming": "Chat: ask for usage with `stream_options.include_usage`.",
    "supportsFinishReason": "Chat: when false, the content decides why a reply ended.",
    "supportsReasoningEffort": "Chat: send `reasoning_effort`.",
    "supportsEffortWithTools": "Chat: the model may think in a request that has tools.",
    "thinkingFormat": "Chat: whose fields switch thinking on and off.",
    "thinkingTokenBudgetField": "Chat: the name of the thinking budget, if there is one.",
    "requiresReasoningContentOnAssistantMessages": "Chat: send `reasoning_content` back.",
    "requiresToolResultName": "Chat: name the tool in each result.",
    "requiresAssistantAfterToolResult": "Chat: put a reply between a result and a user message.",
    "supportsMidConvoSystemMessages": "Send later system text as system messages. Not on Gemini.",
    "cacheControlFormat": "Chat: `anthropic` marks cache breakpoints with `cache_control`.",
    "supportsStrictTools": "Send `strict: true` for the tool schemas that allow it.",
    "supportsStore": "Chat and Responses: send `store: false`.",
    "toolCallIdFormat": "Chat: `mistral` makes call ids nine letters and digits.",
    "sendImageDetail": "Chat: send `detail: high`, so that the server shrinks large images.",
    "streamToolArguments": "Send `tool_stream` on Chat, or `eager_input_streaming` on Messages.",
    "acceptsUnsignedThinking": "Messages: send thinking back even if it has no signature.",
    "sendInterleavedThinkingBeta": "Messages: send the interleaved-thinking beta header.",
    "sendCacheControl": "Messages: mark cache breakpoints.",
    "adaptiveThinking": "Messages: send an effort in place of a thinking budget.",
    "bindsThinking": "The model refuses thinking that follows an edited message.",
    "supportsCacheControlOnTools": "Messages: mark a breakpoint on the last tool.",
    "maxCacheBreakpoints": "Messages: the most breakpoints in one request.",
    "systemPromptInInput": "Responses: send the system prompt as the first `input` item.",
    "supportsReasoningSummary": "Responses: ask for summaries of the reasoning.",
    "toolsInNamespace": "Responses: wrap the tools in one `namespace` tool.",
    "omitFields": "Top-level request fields that the endpoint refuses.",
    "supportsThoughtSignature": "Gemini: send thought signatures back.",
    "supportsFunctionResponseParts": "Gemini: keep a tool's images inside its result.",
    "supportsOllamaApi": "The server is Ollama: ask it for the model's window and abilities.",
    "sendPromptCacheKey": "Send the session's id as `prompt_cache_key`.",
    "sendSessionAffinityHeaders": "Send headers that keep a session on one server.",
    "supportsLongCacheRetention": "The endpoint offers `long` retention. If unset, ama tries it.",
    "supportsExplicitPromptCacheMode": "Set retention with `prompt_cache_options`.",
    "supportsPrewarm": "The endpoint can renew its cache without producing output.",
    "supportsMidConvoEffort": "The thinking level can change in the history, keeping the cache.",
    "supportsFlexTier": "The endpoint has a flex tier at half price.",
    "flexDiscountsCacheReads": "On the flex tier, cache reads are half price too.",
    "cacheReporting": "Whether the endpoint reports cache use. `auto` finds out.",
}

_API = one_of(*get_args(Api))
_CHANNEL_NAME = text_like(CHANNEL_NAME, phrase("should hold only letters, digits, _ and -"))
_HEADER_NAME = text_like(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+", phrase("should be an HTTP header's name"))
_HEADER_RULE = phrase("should be one line of ASCII text")

_REQUEST_KEYS = {
    "api": key(_API, "The protocol. Inherited if left out; at last, `openai-completions`."),
    "baseUrl": key(BASE_URL, "The endpoint's address, usually ending in `/v1`."),
    "headers": key(
        table(_HEADER_NAME, text_where(is_header_value, _HEADER_RULE)), "Extra request headers."
    ),
    "compat": key(
        record_of(Compat, _SWITCHES),
        "How the endpoint departs from its protocol. Known hosts have their own defaults.",
    ),
}

_CHANNEL_KEYS = {
    **_REQUEST_KEYS,
    "apiKey": key(TEXT, "The key itself, `$VAR`, `${VAR}` or `!command`. `$$` is a dollar sign."),
    "authHeader": key(
        either(
            one_of("authorization-bearer", "x-api-key", "x-goog-api-key"),
            record(
                header=key(_HEADER_NAME, "The header's name.", required=True),
                prefix=key(
                    text_where(is_header_value, _HEADER_RULE, core.str_schema(strict=True)),
                    "Text before the key, with its space.",
                ),
            ),
            rule=phrase(
                "should be 'authorization-bearer', 'x-api-key', 'x-goog-api-key', or an object "
                "with a header and an optional prefix"
            ),
        ),
        "The header that carries the key, if not the protocol's usual one.",
    ),
}

_RATE_KEYS = {
    "input": key(AMOUNT, "Uncached input."),
    "output": key(AMOUNT, "Output, thinking included."),
    "cacheRead": key(AMOUNT, "Input read from the cache."),
    "cacheWrite": key(AMOUNT, "Input written to the cache."),
    "cacheWrite1h": key(AMOUNT, "Input written to the cache for an hour."),
}

_TIER = record(
    inputTokensAbove=key(COUNT, "The prompt size above which these prices apply.", required=True),
    **_RATE_KEYS,
)

_THINKING_VALUE = nullable(
    either(
        NAME,
        core.int_schema(strict=True, ge=-1),
        rule=phrase("should be a name, a token budget or null"),
    )
)

_PROMPT_CACHE = key(
    record_of(
        PromptCache,
        {
            "short": "The cache's lifetime in seconds. Warming needs it.",
            "long": "Its lifetime under `long` retention.",
            "minTokens": "The smallest prompt that is cached.",
        },
    ),
    "What the vendor promises about its cache.",
)

_CACHE_ON_CHANNEL = record(
    compat=key(
        record(
            cacheReporting=key(one_of("auto", "silent", "reported"), _SWITCHES["cacheReporting"])
        ),
        "How the channel departs from its protocol.",
    ),
    promptCache=_PROMPT_CACHE,
)

_MODEL = record(
    id=key(NAME, "The id that the endpoint knows the model by.", required=True),
    name=key(TEXT, "The name to show."),
    **_REQUEST_KEYS,
    channels=key(array(_CHANNEL_NAME), "The channels that serve it, the preferred one first."),
    contextWindow=key(POSITIVE_COUNT, "In tokens. Without one there is no automatic compaction."),
    maxTokens=key(POSITIVE_COUNT, "The longest reply, in tokens.", default=Model.max_tokens),
    reasoning=key(FLAG, "Whether the model can think.", default=Model.reasoning),
    input=key(array(one_of("text", "image")), "What the model accepts.", default=["text"]),
    cost=key(
        record(**_RATE_KEYS, tiers=key(array(_TIER), "Prices for large prompts.")),
        "US dollars per million tokens. `input` and `output` together replace the whole price "
        "list, cache prices and tiers too. Anything less changes only the prices written.",
    ),
    promptCache=_PROMPT_CACHE,
    byChannel=key(
        table(_CHANNEL_NAME, _CACHE_ON_CHANNEL),
        "`compat.cacheReporting` and `promptCache` for this model on one channel only.",
    ),
    thinkingLevelMap=key(
        table(one_of(*get_args(ThinkingLevel)), _THINKING_VALUE),
        "What to send for each thinking level. `null` marks a level that the model lacks.",
    ),
    samplingParams=key(ANY_OBJECT, "Fields added to each request, such as `temperature`."),
    modelsDev=key(
        either(NAME, one_of(False), rule=phrase("should be 'provider/model' or false")),
        "The models.dev entry to take facts from, or `false` for none. Else matched by id.",
    ),
)

PROVIDERS = table(
    text_like(PROVIDER_ID, phrase("should hold no /, @ or space")),
    record(
        name=key(TEXT, "The name to show."),
        **_CHANNEL_KEYS,
        envKeys=key(array(NAME), "Environment variables that may hold the key, in order."),
        requiresApiKey=key(FLAG, "Set false for a server that takes no key.", default=True),
        channels=key(
            table(_CHANNEL_NAME, record(**_CHANNEL_KEYS)),
            "Named endpoints. A new one needs `api` and `baseUrl`, and inherits the rest.",
        ),
        defaultChannel=key(_CHANNEL_NAME, "For models that name no channel. Else the first."),
        priceMultiplier=key(AMOUNT, "Scales list prices to what a relay charges.", default=1),
        models=key(array(_MODEL), "Models to add. One with a known id replaces that model."),
        modelOverrides=key(array(_MODEL), "Changes to single fields of known models."),
    ),
)
