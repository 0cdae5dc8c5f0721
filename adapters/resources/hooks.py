"""Reading hooks.json, and running a hook's command."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from ama.adapters.config import jsonc
from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.shapes import (
    NAME,
    POSITIVE_COUNT,
    TEXT,
    VERSION,
    array,
    key,
    one_of,
    record,
    text_where,
)
from ama.adapters.shell.process import capture, shell_argv
from ama.application.ports.system import Warn
from ama.domain.errors import ConfigError
from ama.domain.permissions.rule import parse_rule
from ama.domain.resources.hooks import Hook, HookEvent, HookExit

_CANNOT_START = 127


def _is_matcher(text: str) -> bool:
    try:
        if text.startswith("/"):
            return len(text) > 1 and text.endswith("/") and bool(re.compile(text[1:-1]))
        return "(" not in text or bool(parse_rule(text))
    except (re.error, ConfigError):
        return False


_COMMAND = record(
    type=key(one_of("command"), "The kind of hook."),
    command=key(NAME, "A shell command.", required=True),
    timeoutMs=key(POSITIVE_COUNT, "How long it may run."),
    timeout=key(POSITIVE_COUNT, "The same in seconds, as Claude Code has it."),
    statusMessage=key(TEXT, "A label, which changes nothing."),
)
_MATCHER = text_where(_is_matcher, "should be like bash, write|edit, bash(make*) or /regex/")
_GROUP = record(
    matcher=key(_MATCHER, "Which calls it is for."),
    hooks=key(array(_COMMAND), "What to run.", required=True),
)
_EVENTS = record(**{event: key(array(_GROUP), "") for event in get_args(HookEvent)})
_HOOKS = FileFormat(record(version=VERSION, hooks=key(_EVENTS, "By event.", required=True)))


def read_hooks(path: Path, default_timeout_ms: int, warn: Warn) -> list[Hook]:
    events = _HOOKS.check(jsonc.read(path), path, warn)["hooks"]
    return [
        Hook(
            event,
            group.get("matcher"),
            hook["command"],
            hook.get("timeoutMs") or hook.get("timeout", 0) * 1000 or default_timeout_ms,
            str(path),
        )
        for event, groups in events.items()
        for group in groups
        for hook in group["hooks"]
    ]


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
