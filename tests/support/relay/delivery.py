"""Puts an answer, or a fault, on the wire."""

import math
import threading
from collections.abc import Sequence
from types import ModuleType

from tests.support.relay.answer import Answer, Frame
from tests.support.relay.request import GEMINI
from tests.support.relay.script import Fault, Reply
from tests.support.relay.server import Exchange

# Long enough for a client to read each replayed chunk by itself.
REPLAY_GAP_S = 0.002


def deliver_fault(exchange: Exchange, protocol: ModuleType, fault: Fault) -> None:
    if fault.chunks is None:
        shaped = protocol.error(fault.status, fault.message, fault.code)
        exchange.send(fault.status, shaped if fault.body is None else fault.body, fault.headers)
        return
    exchange.open_stream(fault.status, fault.headers)
    for chunk in fault.chunks:
        exchange.pause(REPLAY_GAP_S)
        exchange.write(chunk)
    if fault.ending == "cut":
        exchange.cut()
    else:
        exchange.end_stream()


def deliver_answer(
    exchange: Exchange,
    protocol: ModuleType,
    answer: Answer,
    fault: Fault | None,
    released: threading.Event,
) -> None:
    if not answer.request.stream:
        _deliver_whole(exchange, protocol, answer, fault, released)
        return
    frames = list(protocol.stream(answer))
    opening = sum(frame.stage == "start" for frame in frames)
    stop = _break_point(frames, opening, fault)
    if fault and fault.ending == "cut" and answer.request.protocol == GEMINI:
        frames[stop - 1] = _halved_if_call(frames[stop - 1])
    exchange.open_stream()
    _write(exchange, frames[:opening], answer.reply)
    exchange.pause(answer.reply.delay_s)
    _write(exchange, frames[opening:stop], answer.reply)
    match fault:
        case Fault(ending="cut"):
            exchange.cut()
            return
        case Fault(ending="error"):
            exchange.write(protocol.error_frame(fault.status, fault.message, fault.code).data)
        case Fault(ending="hang"):
            exchange.pause(math.inf, released)
            _write(exchange, frames[stop:], answer.reply)
    exchange.end_stream()


def _deliver_whole(
    exchange: Exchange,
    protocol: ModuleType,
    answer: Answer,
    fault: Fault | None,
    released: threading.Event,
) -> None:
    exchange.pause(answer.reply.delay_s)
    match fault:
        case Fault(ending="cut" | "end"):
            exchange.cut()
            return
        case Fault(ending="error"):
            deliver_fault(exchange, protocol, fault)
            return
        case Fault(ending="hang"):
            exchange.pause(math.inf, released)
    exchange.send(200, protocol.whole(answer))


def _break_point(frames: list[Frame], opening: int, fault: Fault | None) -> int:
    """How many frames go out before the fault strikes."""
    if fault is None:
        return len(frames)
    if fault.after == "start":
        return opening
    stages = [frame.stage for frame in frames]
    return stages.index(fault.after) + 1 if fault.after in stages else stages.index("end")


def _halved_if_call(frame: Frame) -> Frame:
    """Gemini sends a call in one event, so only a cut inside that event falls inside the call."""
    return (
        frame._replace(data=frame.data[: len(frame.data) // 2]) if frame.stage == "call" else frame
    )


def _write(exchange: Exchange, frames: Sequence[Frame], reply: Reply) -> None:
    for frame in frames:
        if frame.stage == "end":
            # The client may start its next request before the body's last byte is out.
            exchange.is_answering = False
        exchange.write(frame.data)
        if reply.gap_s and frame.stage not in ("start", "end"):
            exchange.pause(reply.gap_s)
