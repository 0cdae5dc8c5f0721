"""Thinking that a server leaves in a reply's text, between `<think>` tags."""

from typing import Literal

from ama.domain.conversation.draft import ReplyDraft

OPEN, CLOSE = "<think>", "</think>"
SIGNATURE = "think_tags"
"""Marks such thinking, so that it goes back between tags."""
_MAX_HELD_CHARS = 256


class ThinkTags:
    """Splits text, cut anywhere, into thinking and answer. Only a tag that opens it counts."""

    def __init__(self, reply: ReplyDraft) -> None:
        self._reply = reply
        self._stage: Literal["opening", "thinking", "closed", "answer"] = "opening"
        self._held = ""

    def feed(self, text: str) -> bool:
        """Write the next text into the reply. Returns whether all that follows is the answer."""
        text, self._held = self._held + text, ""
        if self._stage == "opening":
            start = text.lstrip()
            if start.startswith(OPEN):
                self._stage, text = "thinking", start.removeprefix(OPEN)
            elif OPEN.startswith(start) and len(text) < _MAX_HELD_CHARS:
                self._held = text
                return False
            else:
                self._stage = "answer"
        if self._stage == "thinking":
            text = self._after_thinking(text)
        if self._stage == "closed" and (text := text.lstrip("\r\n")):
            self._stage = "answer"
        if text:
            self._reply.write("text", text)
        return self._stage == "answer"

    def flush(self) -> None:
        """Give up the text that was held because it might have begun a tag."""
        held, self._held = self._held, ""
        if held and self._stage == "thinking":
            self._think(held)
        elif held.strip():
            self._reply.write("text", held)

    def _think(self, text: str) -> None:
        self._reply.write("thinking", text).signature = SIGNATURE

    def _after_thinking(self, text: str) -> str:
        thought, closed, rest = text.partition(CLOSE)
        if closed:
            self._stage = "closed"
        elif (at := text.rfind("<")) >= 0 and CLOSE.startswith(text[at:]):
            thought, self._held = text[:at], text[at:]
        if thought:
            self._think(thought)
        return rest
