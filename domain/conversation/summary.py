"""What a summary is asked to hold, and what is added to it."""

import json
from collections.abc import Iterable, Iterator, Sequence

from ama.domain.conversation.context import Visible
from ama.domain.conversation.entries import BranchSummary, Compaction
from ama.domain.conversation.messages import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    text_of,
)
from ama.domain.text import clip_middle

SUMMARY_TOKENS = 4096
STANDALONE_SYSTEM_PROMPT = "You write hand-over notes on a coding agent's conversation."
_CLIPPED_CHARS = 2000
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


def summary_instruction(focus: str | None) -> str:
    headings = "\n".join(f"## {heading}" for heading in _HEADINGS)
    return (
        "Summarize the conversation above so that the work can go on from the summary alone. "
        "Keep exact paths, names, commands and error messages, and all that an earlier summary "
        "holds that still matters. Call no tools. Reply with the summary only, under these "
        f"headings:\n{headings}" + (f"\n\nThe user adds: {focus}" if focus else "")
    )


def flaw_in(reply: AssistantMessage) -> str | None:
    if reply.tool_calls:
        return "the model called a tool instead of summarizing"
    if reply.stop_reason != "stop":
        return f"the summary ended early ({reply.stop_reason})"
    return None if "## Goal" in reply.text else "the reply was not a summary"


def as_transcript(messages: Iterable[Message]) -> str:
    return "\n\n".join(line for message in messages for line in _lines(message))


def _lines(message: Message) -> Iterator[str]:
    if isinstance(message, SystemMessage):
        return
    text = text_of(message.content)
    if isinstance(message, ToolResultMessage):
        yield f"[{message.tool_name} result] {clip_middle(text, _CLIPPED_CHARS)}"
    elif text:
        yield f"[{message.role}] {text}"
    if isinstance(message, AssistantMessage):
        for call in message.tool_calls:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            yield f"[{call.name} call] {clip_middle(arguments, _CLIPPED_CHARS)}"


def files_touched(summarized: Sequence[Visible]) -> dict[str, list[str]]:
    """Those of earlier summaries too."""
    read: set[str] = set()
    modified: set[str] = set()
    for seen in summarized:
        item = seen.entry.item
        if isinstance(item, Compaction | BranchSummary) and isinstance(item.details, dict):
            read.update(_paths(item.details.get("readFiles")))
            modified.update(_paths(item.details.get("modifiedFiles")))
        elif isinstance(item, AssistantMessage):
            for call in item.tool_calls:
                path = call.arguments.get("path")
                if isinstance(path, str) and call.name in ("read", "write", "edit"):
                    (read if call.name == "read" else modified).add(path)
    return {"readFiles": sorted(read - modified), "modifiedFiles": sorted(modified)}


def _paths(saved: object) -> list[str]:
    return [path for path in saved if isinstance(path, str)] if isinstance(saved, list) else []


def with_file_lists(summary: str, files: dict[str, list[str]], *, state: str = "") -> str:
    blocks = {
        "read-files": "\n".join(files["readFiles"]),
        "modified-files": "\n".join(files["modifiedFiles"]),
        "post-compact-state": state,
    }
    # A model may copy an earlier summary's blocks; they are rebuilt here.
    for tag in blocks:
        summary = summary.partition(f"\n<{tag}>")[0]
    tagged = (f"<{tag}>\n{text}\n</{tag}>" for tag, text in blocks.items() if text)
    return "\n\n".join((summary.strip(), *tagged))
