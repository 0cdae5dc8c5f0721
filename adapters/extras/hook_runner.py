import json
from collections.abc import Mapping
from typing import Any

from ama.adapters.shell.process import capture, shell_argv
from ama.domain.extras.hooks import Hook, HookExit

_CANNOT_START = 127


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
