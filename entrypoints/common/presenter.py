"""The words for the notices that any face may show, so that all faces say the same.

Each entry is a whole sentence or clause. `{name:style}` shows a field in one of `_STYLES`, and a
field that is itself a notice is worded in turn. The results of one command have a table of the same
kind in `cli/views/`, which loads only with that command.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from string import Formatter
from typing import Any

from ama.domain.cache.record import Miss
from ama.domain.notice import Notice
from ama.domain.phrase import joined, phrase, plural, translatable, with_commas
from ama.domain.units import dollars, duration, tokens

SENTENCES = translatable(
    {
        # Text that is worded already, such as a hook's message or an error.
        "message": "{text}",
        "run_failed": "{error}",
        "prompt_refused": "{error}",
        # The run
        "turn_limit": "Stopped at the limit of {limit} turns.",
        "cost_limit": "Stopped at {spent:usd}; the limit is {limit:usd}.",
        "repeat_limit": "Stopped: the model made the same call {count} times with the same result. "
        "Tell it how to go on.",
        "reply_empty": "The model's reply was empty. Asking again.",
        "reply_call_as_text": "The model wrote a tool call as text. Asking again.",
        "job_exited": "Job {id} exited with {exitCode}: {command}",
        "file_set_aside": "{path} appeared while a command ran in the sandbox, so ama renamed it "
        "to {name}. If it is yours, rename it back once no command or job is running.",
        "job_stopped": "Job {id} was stopped: {command}",
        "in_subtask": "In a sub-task: {notice}",
        # What a request for approval shows
        "call_will_fail": "This will fail: {error}",
        "subtask_model_unchosen": "The sub-task would send your files to {model}, which you have "
        "not chosen.",
        # Instructions, skills and hooks
        "instructions_skipped": "Skipping {path}: it is, or links to, a file that is guarded, "
        "denied or outside the project.",
        "instructions_from_command": "Skipping {path}: a command in the sandbox may have written "
        "it. To use it, check it and save it again while no command or job is running.",
        "instructions_missing": "Skipping {path}: it is missing, or is no regular file.",
        "instructions_unreadable": "Skipping {path}: {error}",
        "instructions_borrowed": "Sending {path} to the model as your instructions. An AGENTS.md "
        "in ama's config folder would take its place.",
        "import_circular": "Skipping an import of {path}: it leads back to itself.",
        "import_too_deep": "Skipping {path}: imports may be only {limit} files deep.",
        "imports_too_large": "Skipping {path}: the imports add up to over 1 MB.",
        "loaded_instructions": "Instructions: {names}",
        "loaded_skills": "Skills ({count}): {names}",
        "loaded_prompts": "Prompts ({count}): {names}",
        "loaded_hooks": "Hooks ({count}): {names}",
        "unread_outranked": "{path} is not read, as {used} takes its place.",
        "unread_instructions": "{path} is not read. Put what it says in an AGENTS.md.",
        "unread_unsupported": "{path} is not read, as ama does not support that format.",
        "unread_settings": "{path} is not read. Paste its hooks into ama's hooks.json, and its "
        "permissions into config.json.",
        "hook_blocked": "The hook `{command}` blocked it.",
        "hook_failed": "The {event} hook `{command}` of {source} failed: {cause}",
        "hook_timed_out": "it did not finish within {timeoutMs} ms",
        "hook_exited": "it exited with {exitCode}",
        "hook_complained": "it exited with {exitCode}: {stderr}",
        "hook_not_json": "its output is not JSON ({error})",
        "hook_mixed_output": "a decision must be a JSON object, with no other output",
        "hook_unusable_fields": "ama cannot use `{unused}` in its reply",
        "hook_wrong_type": "its `{name}` has the wrong type",
        "hook_unknown_decision": "its decision is none of {choices:list}",
        # Retries, fallbacks and remedies
        "retry": "Retry {attempt} of {attempts} in {seconds:duration}. {error}",
        "fallback": "Moving from {source} to {target}; it re-reads {tokens:tokens} tokens "
        "({cost:usd}). Why: {reason}",
        "small_window": "Ollama serves {model} with a window of {window:tokens} tokens, which is "
        "little for coding. Start it with OLLAMA_CONTEXT_LENGTH=32768 or more.",
        "model_may_be_back": "it may be available again",
        "fallback_skipped": "Skipping the fallback {model}: {error}",
        "model_gone": "The session goes on with {model}, as its model is gone: {error}",
        "new_model": "{model} is newer than ama's data, so it is called as {sibling} is, and its "
        "cost shows as $?. `ama models refresh` fetches its own limits and prices.",
        "field_refused": "{model} refuses {field}, so ama leaves that out.",
        "switch_corrected": "{model} refuses the request's form, so ama sends it as with {switch}.",
        "thinking_needs_responses": "{model} refuses to think beside tools over Chat, so ama "
        "sends no thinking level. To have one, use the model's Responses channel.",
        "flex_not_offered": "{model} has no flex tier, so it is billed at the usual price.",
        "flex_busy": "The flex tier of {model} is busy. While that lasts, requests are billed at "
        "the usual price.",
        "level_refused": "{model} has no thinking level {level}, so ama uses the nearest one.",
        "window_corrected": "{model} is served with a window of {tokens:tokens} tokens, so ama "
        "keeps to that.",
        "output_corrected": "{model} refuses so long a reply, so ama asks for {tokens:tokens} "
        "tokens at most.",
        "output_lowered": "Your balance, rate limit or window leaves {model} room for a reply of "
        "{tokens:tokens} tokens, so ama asks for no more.",
        "thinking_dropped": "The history was edited, so the model drops the thinking that no "
        "longer fits it.",
        "thinking_refused": "The server refused the model's earlier thinking, so the session goes "
        "on without it.",
        # The context
        "context_filling": "The context is {percent:.0f}% full: {tokens:tokens} tokens left.",
        "context_filling_one_turn": "The context is {percent:.0f}% full: {tokens:tokens} tokens "
        "left, about one turn.",
        "context_filling_turns": "The context is {percent:.0f}% full: {tokens:tokens} tokens left, "
        "about {turns} turns.",
        "prompt_truncated": "The server counted {counted} prompt tokens of about {sent} sent, so "
        "it may be dropping old messages. Raise its context size (for Ollama, "
        "OLLAMA_CONTEXT_LENGTH) and set the model's contextWindow to match.",
        "pruned": "Pruned old tool output, from {before:tokens} to about {after:tokens} tokens.",
        "compacted": "Compacted the conversation from {before:tokens} to about {after:tokens} "
        "tokens.",
        "compaction_failed": "Compaction failed, and nothing was lost. {error}",
        "summary_retried": "Summarizing again, without the cache: {error}",
        "summaries_failing": "Summaries keep failing, so ama will cut the history when the window "
        "is full. To lose less, choose another model and compact by hand.",
        "history_cut": "Excerpts stand in for a summary. The session file keeps everything.",
        # The cache: a miss, what had changed, and what would have avoided it
        "cache_miss": "Cache miss, {miss:miss}",
        "warming_suspended": "Warming is off for {model} until it would pay: {reason:warming}.",
        "changed_tool": "tool {name}",
        "changed_section": "system section {name}",
        "changed_setting": "setting {name}",
        "changed_message": "message {number} ({role})",
        "set_warming": 'cache.warming "{mode}" would have kept it.',
        "set_warm_subagents": "cache.warmSubagents true would have kept it.",
        "set_long_retention": 'cache.retention "long" would have kept it.',
        "long_retention_in_use": "Long retention is now in use, and outlasts such a gap.",
        "long_retention_not_taken": "{model} did not take long retention, so ama uses short.",
        "long_retention_not_kept": "{model} lost its cache in spite of long retention, so ama "
        "uses short.",
        "not_warmed": "It was not warmed: {reason:warming}.",
        "no_setting_helps": "No setting keeps this cache for that long.",
        # The sandbox
        "auto_unavailable": "The auto mode has no sandbox here, so it acts as auto-edit and asks "
        "before commands. {reason}",
        "auto_not_offered": "ama will ask before commands. To work unasked, it needs a sandbox. "
        "{reason}",
        "sandbox_ready": "It passed its check, so the auto mode runs commands in it without "
        "asking.",
        "sandbox_unsupported": "ama has a sandbox only for Linux and macOS. On Windows, use WSL 2.",
        "sandbox_folder_too_wide": "The working folder {folder} holds your home or ama's config. "
        "Start ama in a project's folder.",
        "sandbox_missing": "{program} is not on PATH. Install the package {package}.",
        "sandbox_refused": "The sandbox did not start ({error}). On Ubuntu, enable AppArmor's "
        "profile bwrap-userns-restrict. In a container, allow user namespaces.",
        "sandbox_failed": "The sandbox could not be checked ({error}). Mend that and start ama "
        "again.",
        "sandbox_leaks_writes": "{program} let a command write a closed file. Reinstall it.",
        "sandbox_leaks_reads": "{program} let a command read a hidden file. Reinstall it.",
        "sandbox_leaks_network": "{program} let a command reach the network. Reinstall it.",
        # A host's code
        "listener_failed": "A listener failed on {event}: {error}",
        "handler_failed": "A handler failed on {event}, and was passed over: {error}",
        "handler_stopped": "A handler was still running after {seconds} s, and was stopped.",
        "approver_failed": "approve failed, so {tool} is denied: {error}",
        "warming_handler_failed": "The warming handler failed, so ama decided: {error}",
        "payload_handler_failed": "A payload handler failed, and was passed over: {error}",
        # Outside a session
        "session_skipped": "Skipped {error}",
        "mcp_sign_in": "If no browser opens, sign in at this address: {url}",
        "mcp_untrusted": "The MCP servers in .mcp.json are not loaded. Pass --trust to use them.",
        "mcp_tool_left_out": "{cause}",
        "mcp_not_declared": "The direct tools of the MCP server {server} are left out. {cause}",
        "project_untrusted": "The hooks, skills and prompts in .ama/, .agents/ and .claude/ are "
        "not loaded. Pass --trust to use them.",
        "channels_keep_key": "{provider}'s channels keep their key; ${variable} is for new ones.",
        "old_prices": "ama's prices are {days} days old, so recent costs may be off. Run "
        "`ama models refresh`.",
        "quota_unknown": "The quota is unknown. {error}",
        "login_not_revoked": "The login was deleted here but not revoked: disconnect ama in "
        "ChatGPT's settings. The cause: {error}",
    }
)

MISS_CAUSES = translatable(
    {
        "prefix_changed": "{where} changed",
        "model_changed": "the model changed",
        "idle": "the cache expired in a gap of {gap}",
        "subtask": "the server dropped it during {gap} of sub-tasks",
        "evicted": "the server dropped it early",
    }
)

WARMING_STOPS = translatable(
    {
        "closed": "the session was not open",
        "off": "cache.warming is off",
        "no_request": "nothing has been sent yet",
        "run_ended": 'the run is over; cache.warming "auto" also warms through pauses',
        "subscription": "a subscription's backend is never warmed",
        "retention_none": 'cache.retention is "none"',
        "no_ttl": "the cache's lifetime is unknown; set the model's promptCache.short",
        "ttl_too_short": "the cache lives for 10 seconds or less",
        "thinking_budget": "a request with a thinking budget cannot be replayed cheaply",
        "payload_replaced": "a host replaced the request body",
        "reporting_unknown": "the endpoint has not yet reported a cache read or write",
        "reporting_silent": "the endpoint does not report its cache",
        "no_price": "the model has no prices; set its cost",
        "below_min_savings": "it would save less than cache.minSavingsUsd",
        "max_cost": "more warming would cost more than the miss is worth",
        "max_duration": "the gap is too long",
        "budget": "the cost limit is reached",
        "late": "the timer fired after the cache had expired",
        "stale": "the next request will have another prefix",
        "declined": "a host declined it",
        "error": "the warming request failed",
        "no_cache_hits": "a warming did not find the prefix in the cache",
        "not_renewed": "the cache was lost although it was warmed",
        "too_costly": "the endpoint bills too much for a warming",
        "waiting_for_user": 'ama is waiting for you; cache.warming "auto" also warms through '
        "pauses",
    }
)


def word(notice: Notice, table: Mapping[str, str] = SENTENCES) -> str:
    """The notice's sentence from `table`, or else from the one above."""
    sentence = table.get(notice.code) or SENTENCES[notice.code]
    fields = {
        name: _shown(notice.fields[name], style, table)
        for _, name, style, _ in Formatter().parse(sentence)
        if name
    }
    return phrase(without_styles(sentence), **fields)


def without_styles(sentence: str) -> str:
    """The template that is translated, whose fields have been styled already."""
    return re.sub(_STYLE, "", sentence)


def request_count(count: int) -> str:
    return plural("{count:,} request", "{count:,} requests", count)


def explain_miss(miss: Miss) -> str:
    """What a miss cost, its cause, and what would have avoided it."""
    where, advice = _stored(miss.change, miss.where), _stored(miss.fix, miss.advice)
    cause = phrase(MISS_CAUSES[miss.reason], where=where, gap=duration(miss.idle_ms / 1000))
    lost = phrase(
        "{tokens} tokens re-billed ({cost}): {cause}.",
        tokens=tokens(miss.missed_tokens),
        cost=dollars(miss.missed_cost),
        cause=cause,
    )
    return joined((lost, advice))


def _stored(notice: Notice | None, english: str | None) -> str:
    """A session file of another version may hold no code, or one that is not known here."""
    if notice:
        with suppress(LookupError, TypeError, ValueError):
            return word(notice)
    return english or ""


_STYLES: dict[str, Callable[[Any], str]] = {
    "usd": dollars,
    "tokens": tokens,
    "duration": duration,
    "list": with_commas,
    "miss": explain_miss,
    "warming": lambda reason: phrase(WARMING_STOPS[reason]),
}
_STYLE = rf":({'|'.join(_STYLES)})(?=}})"


def _shown(field: object, style: str | None, table: Mapping[str, str]) -> object:
    if isinstance(field, Notice):
        return word(field, table)
    return _STYLES[style](field) if style in _STYLES else field
