"""Reading hooks.json, and running a hook's command."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from ama.adapters.config import jsonc
from ama.adapters.config.file_format import FileFormat, listed
from ama.adapters.config.shapes import (
    AMOUNT,
    FLAG,
    NAME,
    POSITIVE_COUNT,
    TEXT,
    VERSION,
    array,
    key,
    one_of,
    record,
    text_like,
    text_where,
)
from ama.adapters.shell.process import capture, shell_argv
from ama.application.ports.system import Warn
from ama.domain.errors import ConfigError
from ama.domain.permissions.rule import NOT_A_RULE, RULE_SYNTAX, parse_rule
from ama.domain.phrase import phrase
from ama.domain.resources.hooks import GUARDS, Hook, HookEvent, HookExit, is_rule

_CANNOT_START = 127
# What Claude Code has and ama has not. Such a hook is named and skipped, unless it is a guard.
_OTHER_EVENTS = (
    *("Setup", "SubagentStart", "StopFailure", "PermissionDenied", "PostToolBatch"),
    *("TaskCreated", "TaskCompleted", "TeammateIdle", "InstructionsLoaded", "ConfigChange"),
    *("CwdChanged", "FileChanged", "WorktreeCreate", "WorktreeRemove"),
    *("Elicitation", "ElicitationResult"),
)
_OTHER_TYPES = ("prompt", "agent", "http", "mcp_tool")


def _is_matcher(text: str) -> bool:
    try:
        if text.startswith("/"):
            return len(text) > 1 and text.endswith("/") and bool(re.compile(text[1:-1]))
        return "(" not in text or bool(parse_rule(text) if is_rule(text) else re.compile(text))
    except (re.error, ConfigError):
        return False


_SECONDS = AMOUNT | {"le": 10**9}
_COMMAND = record(
    type=key(one_of("command"), "The kind of hook."),
    command=key(NAME, "A shell command.", required=True),
    timeoutMs=key(POSITIVE_COUNT, "How long it may run."),
    timeout=key(_SECONDS, "The same in seconds, as Claude Code has it."),
    statusMessage=key(TEXT, "A label, which changes nothing."),
    shell=key(one_of("bash"), "The shell that runs it."),
    **{
        "if": key(text_like(RULE_SYNTAX, NOT_A_RULE), "A rule that the call must also fit."),
        "async": key(FLAG, "Whether its decision is ignored."),
    },
)
_MATCHER = text_where(
    _is_matcher, phrase("should be like bash, write|edit, bash(make*) or /regex/")
)
_GROUP = record(
    matcher=key(_MATCHER, "Which calls it is for."),
    hooks=key(array(_COMMAND), "What to run.", required=True),
)
_EVENTS = record(**{event: key(array(_GROUP), "") for event in get_args(HookEvent)})
_HOOKS = FileFormat(record(version=VERSION, hooks=key(_EVENTS, "By event.", required=True)))


def read_hooks(path: Path, default_timeout_ms: int, warn: Warn) -> list[Hook]:
    written = jsonc.read(path)
    if skipped := _remove_unsupported(written):
        warn(
            phrase(
                "{path}: skipping hooks that ama does not support: {names}.",
                path=path,
                names=listed(skipped),
            )
        )
    events = _HOOKS.check(written, path, warn)["hooks"]
    return [
        Hook(
            event,
            group.get("matcher"),
            hook["command"],
            hook.get("timeoutMs") or round(hook.get("timeout", 0) * 1000) or default_timeout_ms,
            str(path),
            hook.get("if"),
            can_decide=not hook.get("async"),
        )
        for event, groups in events.items()
        for group in groups
        for hook in group["hooks"]
    ]


def _remove_unsupported(written: Any) -> list[str]:
    """Returns a name for each kind of hook that it removed."""
    removed = []
    with suppress(AttributeError, KeyError, TypeError):  # The check names what is malformed.
        events = written["hooks"]
        for event, groups in list(events.items()):
            if event in _OTHER_EVENTS:
                removed.append(event)
                del events[event]
            elif event not in GUARDS:
                for group in groups:
                    for hook in [h for h in group["hooks"] if h.get("type") in _OTHER_TYPES]:
                        removed.append(
                            phrase("{event} of type {kind}", event=event, kind=hook["type"])
                        )
                        group["hooks"].remove(hook)
    return removed


async def run_hook(
    hook: Hook, payload: Mapping[str, Any], cwd: str, environ: Mapping[str, str]
) -> HookExit:
    try:
        ended = await capture(
            shell_argv(hook.command, environ),
            cwd=cwd,
            environ={**environ, "CLAUDE_PROJECT_DIR": cwd},
            timeout_s=hook.timeout_ms / 1000 or None,
            stdin=json.dumps(payload).encode(),
        )
    except (OSError, ValueError) as error:
        return HookExit(_CANNOT_START, "", str(error))
    stdout, stderr = (data.decode("utf-8-sig", "replace") for data in (ended.stdout, ended.stderr))
    return HookExit(None if ended.timed_out else ended.code, stdout, stderr)
