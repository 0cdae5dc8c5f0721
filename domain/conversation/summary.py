"""Summaries: what is asked for, what is accepted, and what stands in when none comes."""

import json
from collections.abc import Iterable, Iterator, Sequence

from ama.domain.conversation.context import Visible
from ama.domain.conversation.entries import BranchSummary, Compaction
from ama.domain.conversation.messages import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
    file_changes,
    text_of,
)
from ama.domain.conversation.progress import calls_in_text
from ama.domain.conversation.size import clip_to_tokens, text_tokens
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.text import clip_middle

STANDALONE_SYSTEM_PROMPT = "You write hand-over notes on a coding agent's conversation."
_SUMMARY_TOKENS = 4096
_LEAST_TOKENS = 25
_TOKENS_PER_WORD = 2
"""Generous, since a summary is full of paths and code."""
_CLIPPED_CHARS = 2000
_LIST_TOKENS = 200
_ADDED_TAGS = ("read-files", "modified-files", "post-compact-state")
_HEADINGS = (
    "Goal",
    "User Messages",
    "Constraints & Preferences",
    "Progress",
    "Key Decisions",
    "Errors & Fixes",
    "Files & Code",
    "Next Steps",
    "Critical Context",
)


def summary_tokens(model: Model) -> int:
    """The length to ask for."""
    window = model.context_window
    return min(_SUMMARY_TOKENS, window // 8) if window else _SUMMARY_TOKENS


def longest_summary_tokens(model: Model) -> int:
    """The length at which a summary is cut: models overshoot what they are asked for."""
    window = model.context_window
    return min(4 * _SUMMARY_TOKENS, window // 4) if window else 4 * _SUMMARY_TOKENS


def summary_instruction(model: Model, focus: str | None) -> str:
    headings = "\n".join(f"## {heading}" for heading in _HEADINGS)
    words = round(summary_tokens(model) // _TOKENS_PER_WORD, -1)
    return (
        "Summarize the conversation above so that the work can go on from the summary alone. "
        "Keep exact paths, names, commands and error messages, and all that an earlier summary "
        f"holds that still matters. Use at most {words} words. Call no tools. Reply with the "
        f"summary only, under these headings:\n{headings}"
    ) + (f"\n\nThe user adds: {focus}" if focus else "")


def flaw_in(reply: AssistantMessage, model: Model) -> str | None:
    """Why the reply cannot serve as a summary. Its headings and its language do not matter."""
    text = reply.text.strip()
    size = text_tokens(text)
    if size >= summary_tokens(model) // 2:
        return None
    if reply.tool_calls or calls_in_text(text):
        return phrase("the model called a tool instead of summarizing")
    if reply.stop_reason != "stop":
        return phrase("the summary ended early ({stop_reason})", stop_reason=reply.stop_reason)
    return None if size >= _LEAST_TOKENS or "\n" in text else phrase("the reply was not a summary")


def excerpt_of(part: Sequence[Visible], max_tokens: int) -> str:
    """A stand-in for a summary that needs no model: the user's words, and some of the work."""
    asked, work = [], []
    for seen in part:
        item = seen.entry.item
        if isinstance(item, Compaction | BranchSummary):
            asked.append(without_added_blocks(item.summary))
        elif isinstance(item, UserMessage):
            asked += _lines(item)
        else:
            work.append(seen.message)
    head = clip_to_tokens("\n\n".join(asked), max_tokens * 2 // 3)
    return f"{head}\n\n{clip_to_tokens(as_transcript(work), max_tokens - text_tokens(head))}"


def as_transcript(messages: Iterable[Message]) -> str:
    return "\n\n".join(line for message in messages for line in _lines(message))


def _lines(message: Message) -> Iterator[str]:
    if isinstance(message, SystemMessage):
        return
    text = message.text if isinstance(message, AssistantMessage) else text_of(message.content)
    if isinstance(message, ToolResultMessage):
        yield f"[{message.tool_name} result] {clip_middle(text, _CLIPPED_CHARS)}"
    elif text:
        yield f"[{message.role}] {text}"
    if isinstance(message, AssistantMessage):
        for call in message.tool_calls:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            yield f"[{call.name} call] {clip_middle(arguments, _CLIPPED_CHARS)}"


def files_touched(summarized: Sequence[Visible]) -> dict[str, list[str]]:
    """The files that were read or changed, also according to earlier summaries."""
    read: set[str] = set()
    modified: set[str] = set()
    for seen in summarized:
        item = seen.entry.item
        if isinstance(item, Compaction | BranchSummary) and isinstance(item.details, dict):
            read.update(_paths(item.details.get("readFiles")))
            modified.update(_paths(item.details.get("modifiedFiles")))
        elif isinstance(item, ToolResultMessage):
            modified.update(change["path"] for change in file_changes(item.details))
            match item.details:
                case {"path": str(path)}:
                    (modified if "diff" in item.details else read).add(path)
    return {"readFiles": sorted(read - modified), "modifiedFiles": sorted(modified)}


def _paths(saved: object) -> list[str]:
    return [path for path in saved if isinstance(path, str)] if isinstance(saved, list) else []


def with_file_lists(summary: str, files: dict[str, list[str]], *, state: str = "") -> str:
    """The summary with the lists after it, which are cut if they would outweigh it."""
    list_tokens = max(_LIST_TOKENS, text_tokens(summary) // 3)
    lists = ("\n".join(files[name]) for name in ("readFiles", "modifiedFiles"))
    blocks = zip(
        _ADDED_TAGS, (*(clip_to_tokens(x, list_tokens) for x in lists), state), strict=True
    )
    tagged = (f"<{tag}>\n{text}\n</{tag}>" for tag, text in blocks if text)
    # A model may copy an earlier summary's blocks; they are rebuilt here.
    return "\n\n".join((without_added_blocks(summary), *tagged))


def without_added_blocks(summary: str) -> str:
    """What the model wrote, without the lists and the note that ama adds for it."""
    for tag in _ADDED_TAGS:
        summary = summary.partition(f"\n<{tag}>")[0]
    return summary.strip()
