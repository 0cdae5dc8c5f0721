"""The checks that a channel has to pass before an agent relies on it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from ama.domain.conversation.draft import OWN_ID_PREFIX
from ama.domain.conversation.messages import (
    AssistantMessage,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    ToolSpec,
)
from ama.domain.models.model import Model
from ama.domain.notice import Notice
from ama.domain.relays.probing import CacheTrial, prefix_tokens, worst_usage
from ama.domain.usage import Usage
from ama.domain.value import value

MAX_REQUESTS = 8
CACHE_REQUESTS = 2
PREFIX_TOKENS = 3000
REPLY_TOKENS = 512
THINKING_REPLY_TOKENS = 2048
ITEMS = ("check", "tools", "thinking", "cache", "ids")

PASSPHRASE = "amber-walrus-42"
SYSTEM = "You read files with the read tool, and answer in one short line."
TOOLS_PROMPT = (
    "Call the read tool for a.txt and for b.txt, both in one step. "
    "Then reply with the passphrase that one of them holds."
)
THINKING_PROMPT = "Now read c.txt. Think it through, then reply with the sum that it asks for."
READ = ToolSpec(
    "read",
    "Read a text file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
_FILES = {
    "a.txt": "This file holds no secret.",
    "b.txt": f"The passphrase is {PASSPHRASE}",
    "c.txt": "Add up the primes between 10 and 20.",
}

Mark = Literal["pass", "warn", "fail", "skipped"]


@value
class Item:
    """The result of one check."""

    mark: Mark
    detail: Notice | None = None


@value
class Measurement:
    """The results of all checks, for one model on one channel."""

    model: str
    """`provider/model`."""
    channel: str | None
    api: str
    host: str
    requests: int
    items: Mapping[str, Item]
    """By the names in ITEMS. Empty if there was no key."""

    @property
    def ref(self) -> str:
        return f"{self.model}@{self.channel}" if self.channel else self.model

    @property
    def verdict(self) -> Literal["pass", "fail", "no key"]:
        if not self.items:
            return "no key"
        return "fail" if self.shortfalls else "pass"

    @property
    def shortfalls(self) -> list[str]:
        return [name for name, item in self.items.items() if item.mark != "pass"]


def reply_tokens(model: Model) -> int:
    return THINKING_REPLY_TOKENS if model.reasoning else REPLY_TOKENS


def cache_prefix_tokens(model: Model) -> int:
    return prefix_tokens(model, PREFIX_TOKENS, unknown_min=0)


def likely_usage(model: Model) -> list[Usage]:
    talk = [Usage(input=400, output=300)] * (MAX_REQUESTS - CACHE_REQUESTS)
    return talk + worst_usage(cache_prefix_tokens(model))


def result_of(call: ToolCall) -> ToolResultMessage:
    """The answer to a tool call, from made-up files: the model reads nothing of the user's."""
    name = str(call.arguments.get("path", "")).rpartition("/")[2]
    text = _FILES.get(name) if call.name == READ.name else None
    content = (Text(text or "There is no such file."),)
    return ToolResultMessage(call.id, call.name, content, is_error=text is None)


def judge_check(reply: AssistantMessage) -> Item:
    return Item("pass") if reply.text.strip() else Item("fail", Notice("no_text"))


def judge_tools(replies: Sequence[AssistantMessage]) -> Item:
    if not replies[0].tool_calls:
        return Item("fail", Notice("no_tool_call"))
    if PASSPHRASE not in replies[-1].text.lower():
        return Item("fail", Notice("no_passphrase"))
    return Item("pass")


def judge_thinking(model: Model, replies: Sequence[AssistantMessage]) -> Item:
    blocks = [block for reply in replies for block in reply.content if isinstance(block, Thinking)]
    if not blocks:
        return Item("warn", Notice("no_thinking") if model.reasoning else Notice("reasoning_off"))
    unsigned = sum(not block.thinking_signature for block in blocks)
    if unsigned and model.api == "anthropic-messages":
        fields = {"unsigned": unsigned, "count": len(blocks)}
        return Item("warn", Notice("thinking_unsigned", fields))
    if not replies[0].tool_calls:
        return Item("warn", Notice("thinking_not_replayed"))
    return Item("pass")


def judge_cache(trial: CacheTrial) -> Item:
    read, prefix = trial.second.cache_read, trial.second.prompt_tokens
    return Item("pass" if read else "fail", Notice("cache_read", {"read": read, "prefix": prefix}))


def judge_ids(model: Model, replies: Sequence[AssistantMessage]) -> Item:
    ids = [call.id for reply in replies for call in reply.tool_calls]
    if not ids:
        return Item("skipped", Notice("no_tool_call"))
    # ama renames a call whose id is missing or repeated in its reply. Only Gemini may give none.
    renamed = model.api != "google-generative-ai" and any(i.startswith(OWN_ID_PREFIX) for i in ids)
    if renamed or len(set(ids)) < len(ids):
        return Item("fail", Notice("bad_call_ids"))
    return Item("pass")


def recommended(measurements: Sequence[Measurement]) -> list[Measurement]:
    """For each model, the best of its channels that answer at all. The first wins a tie."""

    def faults(measurement: Measurement) -> tuple[bool, int, int]:
        marks = [item.mark for item in measurement.items.values()]
        return "tools" in measurement.shortfalls, marks.count("fail"), len(measurement.shortfalls)

    answering = [each for each in measurements if each.items and "check" not in each.shortfalls]
    models = dict.fromkeys(each.model for each in answering)
    return [min((each for each in answering if each.model == m), key=faults) for m in models]
