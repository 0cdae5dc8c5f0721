import re
from collections.abc import Sequence

from ama.adapters.wire.history import (
    IMAGES_LEAD,
    SKIP_SIGNATURE,
    Dialect,
    Piece,
    arguments_text,
    data_url,
    items,
    split_images,
    stored_json,
    valid_id,
    valid_name,
)
from ama.adapters.wire.openai import system_role
from ama.adapters.wire.payload import Json, dump
from ama.domain.conversation.messages import (
    Content,
    Image,
    ReplyBlock,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
)
from ama.domain.models.request import ModelRequest

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")


class ChatDialect(Dialect):
    images_frame = (
        b'{"role":"user","content":[%s,' % dump({"type": "text", "text": IMAGES_LEAD}),
        b"]}",
    )

    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._role_of_system = system_role(request)
        if self.compat.requires_assistant_after_tool_result:
            self.after_results = dump({"role": "assistant", "content": "I have the tool results."})

    def user(self, content: Content) -> Piece:
        return self._message("user", {"role": "user"}, content)

    def system(self, text: str) -> Piece:
        return self._message("system", {"role": self._role_of_system}, (Text(text),))

    def result(self, message: ToolResultMessage, content: Content) -> Piece:
        head = {"role": "tool", "tool_call_id": self._id(message.tool_call_id)}
        if self.compat.requires_tool_result_name:
            head["name"] = valid_name(message.tool_name)
        text, images = split_images(content)
        piece = self._message("result", head, (Text(text),))
        return piece._replace(images=items([_part(image) for image in images]))

    def assistant(self, blocks: Sequence[ReplyBlock]) -> Piece:
        text = "".join(block.text for block in blocks if isinstance(block, Text))
        calls = [block for block in blocks if isinstance(block, ToolCall)]
        if not calls and not text.strip():
            return Piece("assistant", b"")
        message: Json = {"role": "assistant", "content": text if text.strip() else None}
        message |= self._reasoning([block for block in blocks if isinstance(block, Thinking)])
        if calls:
            message["tool_calls"] = [self._call(call, call is calls[0]) for call in calls]
        return Piece("assistant", dump(message))

    def _message(self, role: str, head: Json, content: Content) -> Piece:
        # A message that may get a marker always has parts, so that it keeps its shape without one.
        markable = self.compat.cache_control_format == "anthropic"
        if not markable and all(isinstance(block, Text) for block in content):
            return Piece(role, dump(head | {"content": split_images(content)[0]}))
        json = dump(head | {"content": [_part(block) for block in content]})
        return Piece(role, json, marker_at=-len("}]}"))

    def _reasoning(self, thoughts: list[Thinking]) -> Json:
        """A thought goes back in the field that it came in, which its signature names."""
        fields: Json = {}
        for thought in thoughts:
            signature = thought.thinking_signature
            if signature in REASONING_FIELDS:
                fields[signature] = fields.get(signature, "") + thought.thinking
            elif isinstance(details := stored_json(signature), list):
                fields["reasoning_details"] = details
        if self.model.reasoning and self.compat.requires_reasoning_content_on_assistant_messages:
            fields = {name: value for name, value in fields.items() if name not in REASONING_FIELDS}
            fields["reasoning_content"] = "".join(thought.thinking for thought in thoughts)
        return fields

    def _call(self, call: ToolCall, is_first: bool) -> Json:
        function = {"name": valid_name(call.name), "arguments": arguments_text(call)}
        encoded: Json = {"id": self._id(call.id), "type": "function", "function": function}
        must_sign = is_first and re.match(r"(models/)?gemini-[3-9]", self.model.id)
        if signature := call.thought_signature or (must_sign and SKIP_SIGNATURE):
            encoded["extra_content"] = {"google": {"thought_signature": signature}}
        return encoded

    def _id(self, call_id: str) -> str:
        if self.compat.tool_call_id_format == "mistral":
            return valid_id(call_id, r"[a-zA-Z0-9]{9}", prefix="", digits=9)
        return valid_id(call_id, r"[!-~]{1,40}")


def _part(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image_url", "image_url": {"url": data_url(block)}}
