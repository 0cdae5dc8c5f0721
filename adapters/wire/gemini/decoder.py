"""Reads a Gemini reply."""

from typing import Any

from ama.adapters.wire.decoder import Decoder, ErrorInReply
from ama.adapters.wire.payload import Json, as_text, count_at
from ama.domain.conversation.messages import StopReason
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase
from ama.domain.usage import Usage

_REASONS: dict[str, StopReason] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_BAD_SAMPLES = {"MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL"}


class GeminiDecoder(Decoder):
    def event(self, payload: Any) -> None:
        if self.reply.response_id is None and "responseId" in payload:
            self.reply.response_id = as_text(payload["responseId"])
        if usage := payload.get("usageMetadata"):
            self.take_counts(usage)
        candidates = payload.get("candidates")
        if not candidates:
            if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
                raise CallFailed(
                    "bad_reply",
                    phrase("the prompt was blocked with {reason}", reason=as_text(reason)),
                )
            return
        candidate = candidates[0]
        if content := candidate.get("content"):
            for part in content.get("parts") or ():
                if len(part) == 1 and (text := part.get("text")):
                    self.reply.write("text", text)
                else:
                    self._part(part)
        if (reason := candidate.get("finishReason")) and reason != "FINISH_REASON_UNSPECIFIED":
            raw = self.reply.raw_stop_reason = as_text(reason)
            self.stop = _REASONS.get(raw)
            if self.stop is None:
                detail = as_text(candidate.get("finishMessage"))
                said = phrase("the model stopped with {reason}", reason=f"{raw} {detail}")
                if raw in _BAD_SAMPLES:
                    raise ErrorInReply({"message": said})
                raise CallFailed("bad_reply", said)

    def usage(self) -> Usage:
        read = count_at(self.counts, "cachedContentTokenCount")
        thoughts = count_at(self.counts, "thoughtsTokenCount")
        return Usage(
            input=max(0, (count_at(self.counts, "promptTokenCount") or 0) - (read or 0)),
            output=(count_at(self.counts, "candidatesTokenCount") or 0) + (thoughts or 0),
            cache_read=read or 0,
            service_tier="flex" if self.counts.get("serviceTier") == "flex" else None,
            reasoning=thoughts,
            cost=self.reported_cost(),
            cache_reported=read is not None,
        )

    def _part(self, part: Json) -> None:
        signature = as_text(part.get("thoughtSignature")) or None
        if call := part.get("functionCall"):
            call_id, name = as_text(call.get("id")).strip(), as_text(call.get("name"))
            block = self.reply.open("toolcall", call_id, name)
            self.take_whole_arguments(block, call.get("args"))
            self.reply.append(block, block.whole_arguments)
        elif (text := part.get("text")) or signature:
            block = self.reply.write("thinking" if part.get("thought") else "text", text or "")
        else:
            return
        if signature or call:
            # Closing the block keeps each signature on a part of its own.
            block.signature = signature
            self.reply.close(block)
