"""Running totals of a session's entries."""

from collections import Counter, deque
from collections.abc import Mapping
from typing import Any

from ama.domain.conversation.entries import (
    BranchSummary,
    Compaction,
    Custom,
    Entry,
    Item,
    ModelChange,
    SessionHeader,
    SideUsage,
)
from ama.domain.conversation.messages import AssistantMessage, ToolResultMessage, UserMessage
from ama.domain.usage import Usage, hit_rate

TASK_REPORT = "ama.task-report"
"""The `custom_type` under which a session keeps the totals of a finished sub-task."""
_GROWTH_TURNS = 5


class Tally:
    """A session's counters. Their names are those of a sub-task's saved report."""

    def __init__(self) -> None:
        self.messages: Counter[str] = Counter()
        self.own: Counter[str] = Counter()
        self.subtasks: Counter[str] = Counter()
        self.running: list[Tally] = []
        """Those of the sub-tasks that have not reported yet. They count in `total`."""
        self.subscriptions: dict[str, Counter[str]] = {}
        self.misses: Counter[str] = Counter()
        self.last_hit_rate: float | None = None
        self._provider = ""
        """The one in use, which writes the summaries."""
        self._prompt_sizes: deque[int] = deque(maxlen=_GROWTH_TURNS + 1)

    def add(self, item: Item, *, inherited: bool = False) -> None:
        """An item that a fork inherited is part of its history, but its parent paid for it."""
        if isinstance(item, AssistantMessage | ModelChange):
            self._provider = item.provider
        if isinstance(item, AssistantMessage):
            self.messages.update(assistant=1, toolCall=len(item.tool_calls))
        elif isinstance(item, UserMessage | ToolResultMessage):
            self.messages[item.role] += 1
        if inherited:
            return
        if isinstance(item, AssistantMessage):
            self._add_usage(item.usage, item.provider, completed=not item.failed)
            self._add_cache(item)
        elif isinstance(item, SideUsage):
            self._add_usage(item.usage, item.provider)
            if item.kind == "cache_warm":
                _count(self.own, {"warmings": 1, "warmingUsd": item.usage.usd})
        elif isinstance(item, Compaction | BranchSummary) and item.usage:
            self._add_usage(item.usage, self._provider)
        elif isinstance(item, Custom) and item.custom_type == TASK_REPORT:
            self._add_subtask(_object(item.data))

    def report(self) -> dict[str, Any]:
        """What a sub-task tells its parent."""
        plans = {provider: dict(counts) for provider, counts in self.subscriptions.items()}
        return {"totals": dict(self.own), "subscriptions": plans, "misses": dict(self.misses)}

    def total(self, name: str) -> int:
        return self.own[name] + self.subtasks[name] + sum(each.own[name] for each in self.running)

    @property
    def cost_usd(self) -> float | None:
        return None if self.total("unpriced") else float(self.total("usd"))

    @property
    def growth_per_turn(self) -> float | None:
        sizes = self._prompt_sizes
        grown = sizes[-1] - sizes[0] if sizes else 0
        return grown / (len(sizes) - 1) if grown > 0 else None

    def _add_subtask(self, report: Mapping[str, Any]) -> None:
        _count(self.subtasks, {**_object(report.get("totals")), "count": 1})
        _count(self.misses, _object(report.get("misses")))
        for provider, counts in _object(report.get("subscriptions")).items():
            _count(self.subscriptions.setdefault(provider, Counter()), _object(counts))

    def _add_usage(self, usage: Usage, provider: str, *, completed: bool = False) -> None:
        if not (completed or usage.is_billed):
            return
        usage = usage.with_estimate()
        if usage.estimated:
            self.own["estimated"] += 1
        counts = {"input": usage.input, "output": usage.output, "cacheRead": usage.cache_read}
        money = {"usd": usage.cost.total} if usage.cost else {"unpriced": 1}
        _count(self.own, {**counts, "cacheWrite": usage.cache_write, **money})
        if usage.billing == "subscription":
            _count(self.subscriptions.setdefault(provider, Counter()), {**counts, "requests": 1})

    def _add_cache(self, reply: AssistantMessage) -> None:
        record, usage = reply.cache, reply.usage
        if record is None or not usage.prompt_tokens:
            return
        if record.reset:
            self._prompt_sizes.clear()
        self._prompt_sizes.append(usage.prompt_tokens)
        self.last_hit_rate = None
        if record.state == "reported":
            self.last_hit_rate = usage.cache_read / usage.prompt_tokens
        if miss := record.miss:
            self.misses[miss.reason] += 1
            unpriced = miss.missed_cost is None and usage.billing != "subscription"
            lost = {"unpricedMisses": 1} if unpriced else {}
            _count(self.own, {"reBilledTokens": miss.missed_tokens, **lost})
            _count(self.own, {"reBilledUsd": miss.missed_cost})


def predates_fork(entry: Entry, header: SessionHeader) -> bool:
    """Whether a saved fork copied this entry from its parent."""
    sent_at = entry.item.timestamp if isinstance(entry.item, AssistantMessage) else None
    return bool(header.parent_session) and (sent_at or entry.timestamp) < header.timestamp


def _object(data: object) -> Mapping[str, Any]:
    return data if isinstance(data, dict) else {}


def _count(counter: Counter[str], amounts: Mapping[str, Any]) -> None:
    counter.update({name: n for name, n in amounts.items() if _is_amount(n)})


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 2**63


def hit_rate_of(counts: Counter[str]) -> float | None:
    read, written = counts["cacheRead"], counts["cacheWrite"]
    return hit_rate(counts["input"] + read + written, read, written)
