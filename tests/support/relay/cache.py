"""The vendors' prompt caches. A prefix is known by a hash chained over its blocks."""

from collections.abc import Iterator
from typing import NamedTuple

from tests.support.relay.behaviour import Behaviour
from tests.support.relay.billing import CHARS_PER_TOKEN, Usage
from tests.support.relay.request import MESSAGES, Block, Request

LOOK_BACK = 20
# An implicit cache also matches the unchanged start of a block, in steps of this size.
STEP_TOKENS = 128


class Prefix(NamedTuple):
    key: int
    tokens: int
    position: int = 0  # a run of calls, or of results, shares one
    ttl: str | None = None


class Entry(NamedTuple):
    used_at: float
    ttl_s: float


class PromptCache:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}

    def evict(self) -> None:
        self._entries.clear()

    def serve(self, request: Request, behaviour: Behaviour) -> Usage:
        """Read what is cached of the prompt, write the rest, and say how its tokens divide."""
        if behaviour.cache == "none" or behaviour.cache_reporting != "reported":
            return Usage(input=request.prompt_tokens)
        marked = request.protocol == MESSAGES or any(block.ttl for block in request.blocks)
        if behaviour.cache == "auto" and marked:
            return self._serve_explicit(request, behaviour)
        return self._serve_implicit(request, behaviour)

    def _live(self, prefix: Prefix, now: float) -> Entry | None:
        entry = self._entries.get(prefix.key)
        return entry if entry and now - entry.used_at < entry.ttl_s else None

    def _serve_explicit(self, request: Request, behaviour: Behaviour) -> Usage:
        now, prefixes = request.at, list(_block_prefixes(request))
        marks = [p for p in prefixes if p.ttl and p.tokens >= behaviour.min_cache_tokens]
        read, read_ttl_s = 0, behaviour.ttl_s
        for prefix in reversed(prefixes):
            entry = self._live(prefix, now)
            if entry and any(_reaches(mark, prefix) for mark in marks):
                read, read_ttl_s = prefix.tokens, entry.ttl_s
                self._entries[prefix.key] = Entry(now, entry.ttl_s)
                break
        long_end = end = read
        for mark in marks:
            is_long = mark.ttl == "1h" and not behaviour.treats_1h_as_5m
            ttl_s = behaviour.long_ttl_s if is_long else behaviour.ttl_s
            if mark.tokens > read:
                end = mark.tokens
                long_end = end if is_long else long_end
            else:  # Nothing is paid for it, so it gains no longer life than it had.
                entry = self._live(mark, now)
                ttl_s = entry.ttl_s if entry else min(ttl_s, read_ttl_s)
            self._entries[mark.key] = Entry(now, ttl_s)
        return Usage(prefixes[-1].tokens - end, read, end - long_end, long_end - read)

    def _serve_implicit(self, request: Request, behaviour: Behaviour) -> Usage:
        prefixes = list(_step_prefixes(request))
        total = prefixes[-1].tokens
        if total < behaviour.min_cache_tokens:
            return Usage(input=total)
        found = next((p.tokens for p in reversed(prefixes) if self._live(p, request.at)), 0)
        read = found - found % behaviour.block_tokens if found >= behaviour.min_cache_tokens else 0
        is_long = (request.body.get("prompt_cache_options") or {}).get("ttl") == "12h"
        entry = Entry(request.at, behaviour.long_ttl_s if is_long else behaviour.ttl_s)
        self._entries.update((prefix.key, entry) for prefix in prefixes)
        if is_long:
            return Usage(cache_read=read, write_1h=total - read)
        if behaviour.bills_implicit_writes:
            return Usage(cache_read=read, write_5m=total - read)
        return Usage(input=total - read, cache_read=read)


def _reaches(mark: Prefix, prefix: Prefix) -> bool:
    return prefix.tokens <= mark.tokens and mark.position - prefix.position < LOOK_BACK


def _placed_blocks(request: Request) -> Iterator[tuple[object, Block]]:
    """Each block with what else decides whether it is the same one as before."""
    yield from (("tools", block) for block in request.tool_blocks)
    yield from (("system", block) for block in request.system_blocks)
    for role, blocks in request.messages:
        yield from (((role, request.settings), block) for block in blocks)


def _block_prefixes(request: Request) -> Iterator[Prefix]:
    key, tokens, position, last_kind = hash((request.protocol, request.model)), 0, 0, ""
    for place, block in _placed_blocks(request):
        key = hash((key, place, block.content))
        tokens += block.tokens
        position += not (block.kind == last_kind and last_kind in ("call", "result"))
        last_kind = block.kind
        yield Prefix(key, tokens, position, block.ttl)


def _step_prefixes(request: Request) -> Iterator[Prefix]:
    key, tokens = hash((request.protocol, request.model, "implicit")), 0
    step_chars = STEP_TOKENS * CHARS_PER_TOKEN
    for place, block in _placed_blocks(request):
        steps = 0 if block.kind == "image" else len(block.text) // step_chars
        for step in range(steps):
            key = hash((key, place, block.text[step * step_chars : (step + 1) * step_chars]))
            yield Prefix(key, tokens + (step + 1) * STEP_TOKENS)
        key = hash((key, place, block.content))
        tokens += block.tokens
        yield Prefix(key, tokens)
