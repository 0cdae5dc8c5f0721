"""`ama -p`: one prompt in, one answer out, and an exit code that says how it went."""

import asyncio
import errno
import sys
from collections.abc import Callable
from itertools import islice

from ama.application.events import Event
from ama.application.loop.run_prompt import RunResult
from ama.application.notices import announcement
from ama.application.runtime import Runtime
from ama.application.session.inbox import Prompt
from ama.application.session.session import Session
from ama.cli.output import note, say, warn
from ama.cli.stdin import piped_text
from ama.common import exit_codes
from ama.common.invocation import Invocation
from ama.common.presenter import word
from ama.common.signals import run_until_signal
from ama.common.verdicts import denial_line
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase


def run_print(invocation: Invocation, output_format: str, *, read_stdin: bool) -> int:
    text = "\n\n".join(filter(None, (invocation.prompt, piped_text() if read_stdin else "")))
    if not text.strip() and not invocation.image_paths:
        raise UsageError(phrase('-p needs a prompt: ama -p "what to do", or pipe one in.'))
    return run_until_signal(_run(invocation, text, output_format))


async def _run(invocation: Invocation, text: str, output_format: str) -> int:
    async with (
        invocation.container() as container,
        await invocation.open_runtime(container) as runtime,
    ):
        session, encode_line = runtime.session, container.agent.encode_line()
        prompt = Prompt(text, await runtime.load_images(invocation.image_paths))
        _show_notices(runtime, cache_notices=container.config.settings().cache.miss_notices)
        if output_format == "stream-json":
            return await _stream(runtime, prompt, encode_line)
        entries_before = len(session.state().history.by_id)
        await runtime.begin()
        result = await session.prompt(prompt)
        if output_format == "json":
            sys.stdout.buffer.write(encode_line(_summary(session, result, entries_before)))
            sys.stdout.buffer.flush()
        elif result.text:
            say(result.text)
        return _outcome(result)


async def _stream(runtime: Runtime, prompt: Prompt, encode_line: Callable[[object], bytes]) -> int:
    from ama.common.json_lines import JsonLines

    # Nobody is reading any more, so nothing more should be paid for.
    lines = JsonLines(encode_line, lambda: asyncio.create_task(runtime.session.abort()))
    runtime.subscribe(lines.event)
    try:
        await runtime.begin()
        result = await runtime.session.prompt(prompt)
    finally:
        lines.flush()
    if lines.closed:
        raise BrokenPipeError(errno.EPIPE, "stdout is closed")  # typer ends quietly on it
    return _outcome(result)


def _show_notices(runtime: Runtime, *, cache_notices: bool) -> None:
    def show(event: Event) -> None:
        if news := announcement(event, cache_notices=cache_notices):
            level, notice = news
            (warn if level == "warn" else note)(word(notice))

    runtime.subscribe(show, deltas=False)


def _summary(session: Session, result: RunResult, entries_before: int) -> dict[str, object]:
    stats, limit = session.stats(), result.limit
    fields = {
        "type": "result",
        "sessionId": session.id,
        "sessionFile": session.file,
        "model": session.model.ref,
        "stopReason": result.stop_reason,
        "text": result.text,
        "error": result.error and str(result.error),
        "usage": stats.tokens,
        "cost": stats.cost,
        "estimatedRequests": stats.estimated_requests,
        "cacheHitRate": stats.cache_hit_rate,
        "cache": stats.cache,
        "deniedTools": result.denied or None,
        "limitReached": limit and {"kind": limit.kind, "value": limit.value, "limit": limit.limit},
        "entries": list(islice(session.state().history.by_id.values(), entries_before, None)),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _outcome(result: RunResult) -> int:
    for denied in result.denied:
        warn(denial_line(denied.tool_name, denied.target, denied.verdict))
    return exit_codes.of_run(result)
