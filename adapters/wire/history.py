"""A conversation as bytes. Each message is encoded once, so a long history is only joined."""

import hashlib
import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from ama.adapters.wire import remedies
from ama.adapters.wire.payload import Json, dump, load
from ama.domain.conversation.messages import (
    AssistantMessage,
    Content,
    Image,
    Message,
    ReplyBlock,
    SystemMessage,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from ama.domain.conversation.repair import UNSEEN_IMAGE
from ama.domain.models.model import ThinkingLevel, changes_level_in_history, supported_levels
from ama.domain.models.request import ModelRequest

NO_OUTPUT = "(no output)"
NO_TEXT = "(empty message)"
SEE_IMAGE = "(see the attached image)"
IMAGES_LEAD = "Images from the tool results above:"
SKIP_SIGNATURE = "skip_thought_signature_validator"
"""What Gemini takes as the signature of a call that it did not make."""


@dataclass(slots=True)
class Piece:
    """One message, encoded."""

    role: str
    json: bytes
    """One or more array items. Empty: the message has nothing that can be sent."""
    images: bytes = b""
    """Parts that a tool result cannot hold; they follow the last result of its step."""
    marker_at: int = 0
    """Where a cache marker fits, as a negative offset. 0: nowhere."""


_END = Piece("end", b"")


class MessageWriter(ABC):
    """Writes messages for one protocol. The result may depend only on the message and `key`."""

    user_head = b'{"role":"user","content":['
    """How a user message with parts begins."""
    results_frame = (b"", b"")
    """What encloses a step's tool results."""
    after_results = b""
    """A message that must stand between tool results and the user's next words."""
    system_precedes_reply = False
    """Whether a system message may stand only before a reply, or last."""

    def __init__(self, request: ModelRequest) -> None:
        model = self.model = request.model
        self.compat = model.compat
        self._forgotten_until_ms = remedies.forgotten_until_ms(request)
        self._system_role = model.compat.supports_mid_convo_system_messages
        self.key: Hashable = (
            (model.api, model.id, model.compat, model.reasoning, model.accepts_images),
            (self._forgotten_until_ms, self._system_role),
        )

    @abstractmethod
    def user(self, content: Content) -> Piece: ...

    @abstractmethod
    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece: ...

    @abstractmethod
    def result(self, message: ToolResultMessage, content: Content) -> Piece: ...

    def parts_of(self, user: Piece) -> bytes:
        """An encoded user message's parts, as array items."""
        return user.json[len(self.user_head) : -len("]}")]

    def extended(self, user: Piece, parts: bytes) -> Piece:
        """The user message with more parts at its end."""
        json = b"".join((self.user_head, self.parts_of(user), b",", parts, b"]}"))
        return Piece("user", json, marker_at=-len("}]}"))

    def system(self, text: str) -> Piece:
        return self.user((Text(text),))

    def piece(self, message: Message) -> Piece:
        match message:
            case UserMessage():
                return self.user(self._sendable(message.content, NO_TEXT))
            case ToolResultMessage():
                return self.result(message, self._sendable(message.content, NO_OUTPUT))
            case SystemMessage():
                text = message.update_text
                return self.system(text) if self._system_role else self.user((Text(text),))
            case AssistantMessage():
                return self.assistant(self._replayable(message))

    def _sendable(self, content: Content, placeholder: str) -> Content:
        kept = tuple(
            block if isinstance(block, Text) or self.model.accepts_images else UNSEEN_IMAGE
            for block in content
            if isinstance(block, Image) or block.text.strip()
        )
        return kept or (Text(placeholder),)

    def _replayable(self, message: AssistantMessage) -> Sequence[ReplyBlock]:
        # One model signs differently on each protocol, so a change of channel voids signatures.
        if message.api == self.model.api and message.timestamp > self._forgotten_until_ms:
            return message.content
        return [
            Text(block.text) if isinstance(block, Text) else replace(block, thought_signature=None)
            for block in message.content
            if not isinstance(block, Thinking)
        ]


class PieceCache:
    """A cache of encoded messages. An entry goes when its message is garbage collected."""

    def __init__(self) -> None:
        self._by_writer: dict[Hashable, dict[int, tuple[Piece, object]]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_writer.values()))

    def pieces(
        self,
        messages: Sequence[Message],
        writer: MessageWriter,
        inserted: Mapping[int, Piece] | None = None,
    ) -> list[Piece]:
        """The messages, encoded and in the order in which they are sent.

        Each of `inserted` goes before the message at its position.
        """
        known = self._by_writer.get(writer.key)
        if known is None:
            self._by_writer = {key: held for key, held in self._by_writer.items() if held}
            known = self._by_writer[writer.key] = {}

        def learn(message: Message) -> tuple[Piece, object]:
            key = id(message)
            watcher = weakref.ref(message, lambda _: known.pop(key, None))
            entry = known[key] = (writer.piece(message), watcher)
            return entry

        get = known.get
        pieces = [(get(id(m)) or learn(m))[0] for m in messages]
        for position, piece in sorted((inserted or {}).items(), reverse=True):
            pieces.insert(position, piece)
        return _arranged(pieces, writer)


def _arranged(pieces: list[Piece], writer: MessageWriter) -> list[Piece]:
    """The pieces in an order that the protocol takes, with the messages that it needs between."""
    out: list[Piece] = []
    images: list[bytes] = []
    waiting: list[Piece] = []

    def add_user(piece: Piece) -> None:
        before = out[-1].role if out else None
        if before == "result" and writer.after_results:
            out.append(Piece("filler", writer.after_results))
        elif before == "user" and not writer.compat.accepts_consecutive_user_messages:
            # Many chat templates require turns to alternate.
            out[-1] = writer.extended(out[-1], writer.parts_of(piece))
            return
        out.append(piece)

    for piece in (*pieces, _END):
        role = piece.role
        if role == "result":
            out.append(piece)
            if piece.images:
                images.append(piece.images)
            continue
        if images:
            add_user(writer.extended(writer.user((Text(IMAGES_LEAD),)), b",".join(images)))
            images.clear()
        if role == "user":
            add_user(piece)
        elif role == "effort" or (role == "system" and writer.system_precedes_reply):
            waiting.append(piece)
        elif piece.json:
            if waiting:
                out += waiting
                waiting.clear()
            out.append(piece)
    return out + waiting


def join_pieces(pieces: Sequence[Piece], writer: MessageWriter) -> list[bytes]:
    """The pieces as a JSON array, in fragments that are joined only once, with the whole body."""
    open_results, close_results = writer.results_frame
    out = [b"["]
    in_results = False
    for piece in (*pieces, _END):
        if (piece.role == "result") != in_results:
            in_results = not in_results
            if in_results:
                out.append(open_results)
            else:
                out.insert(-1, close_results)
        out += (piece.json, b",")
    # The end marker added an empty item, after the last real one's comma.
    out[-3:] = [b"]"] if pieces else [b"[]"]
    return out


def items(values: Sequence[object]) -> bytes:
    """JSON array items, without the brackets."""
    return dump(values)[1:-1]


def split_images(content: Content) -> tuple[str, list[Image]]:
    return text_of(content) or SEE_IMAGE, [block for block in content if isinstance(block, Image)]


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


def valid_id(call_id: str, pattern: str, prefix: str = "call_", digits: int = 24) -> str:
    """The id itself where the protocol takes it, else a hash: the same in call and result."""
    if re.fullmatch(pattern, call_id):
        return call_id
    return prefix + hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:digits]


def valid_name(name: str) -> str:
    """The name as vendors accept it in a history. Models do call tools by other names."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


def arguments_text(call: ToolCall) -> str:
    return dump(call.arguments).decode()


def stored_json(signature: str | None) -> object:
    """What a decoder kept as JSON text in a signature, or None."""
    try:
        return load((signature or "").encode(errors="replace"))
    except ValueError:
        return None


def with_level_changes(
    request: ModelRequest, item_for: Callable[[ModelRequest], Json]
) -> tuple[ModelRequest, dict[int, Piece]]:
    """The request at its conversation's first level, and the items that change it, by position.

    An item stands before each reply that is not at the first level, and before the one that
    returns to it. That is right whether a server applies it to one reply or to all that follow.
    """
    model = request.model
    if not changes_level_in_history(model, request.thinking):
        return request, {}
    usable = set(supported_levels(model)) - {"off"}
    levels: list[tuple[int, ThinkingLevel]] = []
    for position, reply in enumerate(request.messages):
        if isinstance(reply, AssistantMessage):
            level = reply.thinking_level
            if level and level in usable and (reply.model, reply.api) == (model.id, model.api):
                levels.append((position, level))
            else:  # The cache was lost here, so the levels start afresh.
                levels.clear()
    levels.append((len(request.messages), request.thinking))
    first = before = levels[0][1]
    items, pieces = {}, dict[ThinkingLevel, Piece]()
    for position, level in levels:
        if level != first or level != before:
            if level not in pieces:
                pieces[level] = Piece("effort", dump(item_for(replace(request, thinking=level))))
            items[position] = pieces[level]
        before = level
    return replace(request, thinking=first), items
