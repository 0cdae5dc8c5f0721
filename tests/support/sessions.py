"""Sessions for tests and benchmarks."""

from ama.domain.cache.record import CacheRecord, Miss
from ama.domain.conversation import entries as e
from ama.domain.conversation import messages as m
from ama.domain.usage import Prices, Rates, Usage, cost_of

NOON_MS = 1_791_201_600_000  # 2026-10-05T12:00:00Z
RATES = Rates(input=3.0, output=15.0, cache_read=0.3, cache_write=3.75, cache_write_1h=6.0)


def header(session_id="s1", cwd="/srv/shop", at_ms=NOON_MS, parent=None):
    return e.SessionHeader(session_id, at_ms, cwd, parent)


def user(text):
    return m.UserMessage((m.Text(text),), timestamp=NOON_MS)


def priced(rates=RATES, **counts):
    cost = cost_of(Usage(**counts), rates and Prices(rates))
    return Usage(**counts, cost=cost, cache_reported=True)


def reply(at_s=0, *, read=0, write=0, full=0, output=100, model="sonnet", **record):
    record = {"state": "reported", "retention": "short", "rates": RATES, **record}
    cache = CacheRecord(**{"short_ttl_s": 300.0, "long_ttl_s": 3600.0, **record})
    long = {"cache_write_1h": write} if cache.retention == "long" else {}
    counts = {"input": full, "output": output, "cache_read": read, "cache_write": write, **long}
    return m.AssistantMessage(
        (m.Text("Done."),),
        "anthropic-messages",
        "relay",
        model,
        priced(cache.rates, **counts),
        "stop",
        cache=cache,
        timestamp=NOON_MS + round(at_s * 1000),
    )


def warming(read):
    return e.SideUsage("cache_warm", "relay", "sonnet", priced(cache_read=read, output=1))


def chain(*items, first=0):
    """One entry under another. An item may come as (seconds after noon, item)."""
    entries, at_ms = [], NOON_MS
    for number, item in enumerate(items, first):
        if isinstance(item, tuple):
            at_ms, item = NOON_MS + round(item[0] * 1000), item[1]
        at_ms = max(at_ms, getattr(item, "timestamp", 0))
        entries.append(e.Entry(f"{number:08x}", entries[-1].id if entries else None, at_ms, item))
    return entries


def saved(store, entries=(), **fields):
    log = store.create(header(**fields))
    for entry in entries:
        log.append(entry)
    log.save()
    log.close()
    return log.path


def one_of_everything():
    arguments = {"z_last": 1e-7, "a": [0.1 + 0.2, 1.0, 2**70, None], "line": "a\u2028b 😀"}
    miss = Miss(9000, "prefix_changed", 4000, 0.03, "system", 'the "rules" section', "Keep it.")
    blocks = (m.Thinking("Hm.", "sig", False), m.ToolCall("c1", "read", arguments, "fc_1"))
    return chain(
        e.ModelChange("relay", "sonnet", "messages"),
        e.ThinkingLevelChange("high"),
        m.SystemMessage({"rules": "Be brief.", "cwd": None}, (m.ToolSpec("read", "Reads.", {}),)),
        m.UserMessage((m.Text("Look."), m.Image("AAAA", "image/png")), "steer", NOON_MS),
        m.AssistantMessage(blocks, "openai-responses", "p", "m", Usage(1, 2), "toolUse"),
        m.ToolResultMessage("c1", "read", (m.Text("```\nx"),), True, {"snake_key": None}),
        reply(9, write=9000, miss=miss),
        warming(9000),
        e.Compaction("## Goal", "00000003", 9000, priced(input=9), {"readFiles": ["a"]}),
        e.BranchSummary("00000004", "Tried it."),
        e.ContextEdit("00000005", None, "retry"),
        e.Custom("ama.todo", {"open_items": 1}),
        e.CustomMessage("ama.aborted", (m.Text("Stopped."),)),
        e.Label("00000003", "start"),
        e.SessionInfo("Shop"),
        e.Unknown({"type": "hologram", "some_field": [None]}),
    )
