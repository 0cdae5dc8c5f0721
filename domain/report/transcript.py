"""A branch of a session as Markdown."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from ama.domain.conversation.entries import (
    BranchSummary,
    Compaction,
    CustomMessage,
    Entry,
    Item,
    ModelChange,
    SessionHeader,
    SessionInfo,
)
from ama.domain.conversation.messages import (
    AssistantMessage,
    Content,
    Text,
    ToolResultMessage,
    UserMessage,
)
from ama.domain.text import backticks, fenced, one_line, printable
from ama.domain.units import tokens

_ENDINGS = {
    "length": "Cut off at the output limit",
    "aborted": "Interrupted",
    "error": "Failed",
    "refusal": "Refused",
}


def markdown(header: SessionHeader, branch: Iterable[Entry]) -> str:
    """What people and the model said, and what tools did; no system prompt, no bookkeeping."""
    text = ""
    # Not a join, which would hold a long session twice.
    for block in _blocks(header, [entry.item for entry in branch]):
        text += f"\n{printable(block)}\n" if text else f"{printable(block)}\n"
    return text


def _blocks(header: SessionHeader, items: Sequence[Item]) -> Iterator[str]:
    names = [item.name for item in items if isinstance(item, SessionInfo)]
    title = _plain(names[-1]) if names and names[-1] else "Session"
    yield f"# {title}"
    yield f"{_code(header.id)} in {_code(header.cwd)}"
    speaker = None
    for item in items:
        if isinstance(item, UserMessage):
            speaker = "User"
            yield "## User"
        elif isinstance(item, AssistantMessage) and speaker != "Assistant":
            speaker = "Assistant"
            yield "## Assistant"
        yield from filter(None, _paragraphs(item))


def _paragraphs(item: Item) -> Iterator[str]:
    match item:
        case UserMessage():
            yield _closed(_content(item.content))
        case AssistantMessage():
            yield from _reply(item)
        case ToolResultMessage():
            yield f"{_code(item.tool_name)} {'failed' if item.is_error else 'returned'}:"
            yield _fenced(_content(item.content))
        case ModelChange():
            channel = f"@{item.channel}" if item.channel else ""
            yield f"Model: {_code(f'{item.provider}/{item.model_id}{channel}')}"
        case Compaction():
            yield f"*Compacted from {tokens(item.tokens_before)} tokens to this summary:*"
            yield _quoted(item.summary)
        case BranchSummary():
            yield "*Summary of a branch that was left:*"
            yield _quoted(item.summary)
        case CustomMessage(display=True):
            yield _quoted(_content(item.content))


def _reply(reply: AssistantMessage) -> Iterator[str]:
    yield from map(_quoted, reply.thoughts)
    yield _closed(reply.text)
    for block in reply.tool_calls:
        arguments = json.dumps(dict(block.arguments), indent=2, ensure_ascii=False)
        yield f"Calls {_code(block.name)}:"
        yield _fenced(block.raw_arguments or arguments, "json")
    if ending := _ENDINGS.get(reply.stop_reason):
        yield f"**{ending}.** {_plain(reply.error_message or '')}".rstrip()


def _content(content: Content) -> str:
    return "\n\n".join(b.text if isinstance(b, Text) else f"[{b.mime_type}]" for b in content)


def _fenced(text: str, language: str = "") -> str:
    return fenced(printable(text).rstrip(), language)


def _closed(text: str) -> str:
    """A reply that was cut off inside a code block must not swallow the rest of the page."""
    opening = ""
    for fence, rest in re.findall(r"(?m)^ {0,3}(`{3,}|~{3,})(.*)$", text):
        if not opening:
            opening = "" if "`" in rest else fence
        elif fence.startswith(opening) and not rest.strip():
            opening = ""
    return f"{text.rstrip()}\n{opening}".strip("\n")


def _code(text: str) -> str:
    text = one_line(printable(text))
    ticks, pad = backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#]", r"\\\g<0>", " ".join(text.split()))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())
