"""A reply while it arrives."""

from ama.domain.conversation.messages import AssistantMessage, ReplyBlock, StopReason
from ama.domain.conversation.stream import StreamListener
from ama.domain.models.request import ModelRequest
from ama.domain.usage import Usage


class ReplyDraft:
    """Decoders write into it and it tells the listener. The caller holds it, so what had arrived
    survives a failure or a cancel."""

    def __init__(self, listener: StreamListener | None = None) -> None:
        self.listener = listener
        self.usage = Usage()
        self.response_id: str | None = None
        self.stop_reason: StopReason | None = None
        self.raw_stop_reason: str | None = None
        self.provider_thinking_level: str | None = None

    def blocks(self) -> tuple[ReplyBlock, ...]:
        raise NotImplementedError

    def message(self, request: ModelRequest, sent_at_ms: int) -> AssistantMessage:
        """The reply so far. Content decides between `stop` and `toolUse`; a reply that was
        never finished has `error`."""
        content = self.blocks()
        return AssistantMessage(
            content=content,
            api=request.model.api,
            provider=request.model.provider,
            model=request.model.id,
            usage=self.usage,
            stop_reason=self.stop_reason or "error",
            response_id=self.response_id,
            thinking_level=request.thinking,
            provider_thinking_level=self.provider_thinking_level,
            raw_stop_reason=self.raw_stop_reason,
            channel=request.model.channel,
            timestamp=sent_at_ms,
        )
