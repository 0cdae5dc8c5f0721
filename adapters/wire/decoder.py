"""What the four decoders share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from ama.adapters.wire.failures import Refusal
from ama.adapters.wire.payload import Json, as_amount, as_object, as_text, count_at, dump_text
from ama.domain.conversation.draft import Part, ReplyDraft
from ama.domain.conversation.messages import StopReason
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.usage import Cost, Usage

_TICKS_PER_USD = 10**10
"""The unit of xAI's costs."""


class ErrorInReply(Exception):
    """The server put an error inside a 200."""

    def __init__(self, error: object) -> None:
        # An `error` event may wrap an error object that is itself wrapped.
        self.error = as_object(error).get("error") or error


class Decoder(ABC):
    """Writes one reply's payloads into a draft.

    A payload of the wrong shape may raise whatever Python does; the reader makes that a failure.
    """

    def __init__(self, reply: ReplyDraft, model: Model) -> None:
        self.reply = reply
        self.model = model
        self.stop: StopReason | None = None
        """Set once the reply is known to be complete."""
        self.ended = False
        """The terminal event has come, so nothing more will."""
        self.counts: Json = {}

    def on_headers(self, status: int, headers: Mapping[str, str]) -> None:  # noqa: B027
        """Called when the headers arrive, whatever the status."""

    def on_refusal(self, refusal: Refusal, request: ModelRequest, now: float) -> None:  # noqa: B027
        """Called with a refusal, which a backend with meanings of its own may correct."""

    @abstractmethod
    def event(self, payload: Any) -> None: ...

    def whole(self, payload: Any) -> None:
        """Read a reply that came as one JSON value instead of a stream."""
        self.event(payload)

    @abstractmethod
    def usage(self) -> Usage:
        """What `counts` means in this protocol."""

    def on_done(self) -> None:
        """Called at `[DONE]`. Relays add it to any stream, so it proves nothing by itself."""
        self.ended = True

    def on_close(self) -> None:  # noqa: B027
        """Called when the body has ended cleanly."""

    def take_counts(self, reported: object) -> None:
        """Take in token counts. They are running totals, so the latest value of each stands."""
        for name, value in as_object(reported).items():
            if type(value) is dict:
                fresh = {key: inner for key, inner in value.items() if inner is not None}
                self.counts[name] = as_object(self.counts.get(name)) | fresh
            elif value is not None:
                self.counts[name] = value

    def take_stop(
        self, raw_reason: object, reasons: dict[str, StopReason], faults: set[str]
    ) -> None:
        """Take in the stop reason. One that is in neither table is an ordinary stop."""
        raw = self.reply.raw_stop_reason = as_text(raw_reason)
        if raw == "model_context_window_exceeded" or raw in faults:
            raise ErrorInReply({"message": f"the model stopped with {raw}"})
        self.stop = reasons.get(raw, "stop")

    def take_whole_arguments(self, call: Part, arguments: object) -> None:
        """Take in arguments that came in one piece, unless they are empty."""
        text = as_text(arguments if isinstance(arguments, str) else dump_text(arguments))
        if text.strip() not in ("", "{}", "null"):
            call.whole_arguments = text

    def reported_cost(self) -> Cost | None:
        cost = self.counts.get("cost")
        total = as_amount(as_object(cost).get("total_cost", cost))
        if total is None:
            ticks = as_amount(self.counts.get("cost_in_usd_ticks"))
            return None if ticks is None else Cost(total=ticks / _TICKS_PER_USD)
        if self.counts.get("is_byok") is True:
            # With the user's own key a router reports only its fee; the vendor bills the rest.
            details = as_object(self.counts.get("cost_details"))
            total += as_amount(details.get("upstream_inference_cost")) or 0
        return Cost(total=total)

    def long_writes(self) -> int | None:
        """The tokens written for an hour; None if the server did not split writes by lifetime."""
        long = count_at(self.counts, "cache_creation.ephemeral_1h_input_tokens")
        short = count_at(self.counts, "cache_creation.ephemeral_5m_input_tokens")
        return None if long is None and short is None else long or 0

    def openai_usage(self, prompt: str, output: str) -> Usage:
        """The usage on either OpenAI protocol, given its names for the two main counts."""
        counts = self.counts
        read = count_at(
            counts,
            f"{prompt}_details.cached_tokens",
            "prompt_cache_hit_tokens",
            "cached_tokens",
            "num_cached_tokens",
            "cache_read_input_tokens",
        )
        written = count_at(
            counts,
            f"{prompt}_details.cache_write_tokens",
            f"{prompt}_details.cache_creation_input_tokens",
            f"{prompt}_details.cached_creation_tokens",
            "cache_creation_input_tokens",
        )
        sent, produced = count_at(counts, prompt) or 0, count_at(counts, output) or 0
        cached = (read or 0) + (written or 0)
        reasoning = count_at(counts, f"{output}_details.reasoning_tokens", "reasoning_tokens")
        passed_on = "cache_read_input_tokens" in counts or "cache_creation_input_tokens" in counts
        # A relay that passes on Anthropic's counts may leave them out of the prompt, as it does.
        uncached = sent if passed_on and sent < cached else max(0, sent - cached)
        rest = (count_at(counts, "total_tokens") or 0) - sent - produced
        # xAI counts thinking apart from the output, and Gemini's Chat shows it only in the total.
        may_be_cache = sent <= cached or rest == cached
        if rest > 0 and (rest == reasoning or not (reasoning or may_be_cache)):
            produced, reasoning = produced + rest, rest
        long = count_at(counts, f"{prompt}_details.cache_write_tokens_details.ttl_12h_tokens")
        long = self.long_writes() if long is None else long
        return Usage(
            input=uncached,
            output=produced,
            cache_read=read or 0,
            cache_write=written or 0,
            cache_write_1h=long and min(long, written or 0),
            reasoning=reasoning,
            service_tier="flex" if counts.get("service_tier") == "flex" else None,
            cost=self.reported_cost(),
            cache_reported=(read, written) != (None, None) or "prompt_cache_miss_tokens" in counts,
        )
