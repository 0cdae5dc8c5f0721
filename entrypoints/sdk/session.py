"""A conversation with the agent."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, overload
from weakref import WeakSet

from ama.application.agent import session as core
from ama.application.agent.carry_over import carry_over, on_same_model
from ama.application.agent.collect_answer import ANSWER_TOOL, CollectAnswer
from ama.application.agent.inbox import Prompt, Queue
from ama.application.agent.open_session import OpenSession
from ama.application.agent.options import SessionOptions
from ama.application.agent.run_prompt import RunResult
from ama.application.agent.stats import SessionStats
from ama.application.events import CompactionResult, Event, Listener, MessageEnd
from ama.application.host import require_plain_function
from ama.application.notices import notice_of
from ama.container import Container
from ama.domain.conversation.entries import Entry
from ama.domain.conversation.messages import AssistantMessage, Message
from ama.domain.errors import reporting_os_errors
from ama.domain.models.model import ThinkingLevel
from ama.domain.settings import PermissionMode
from ama.domain.value import value
from ama.pictures import load_pictures
from ama.sdk.options import Picture, check, check_given
from ama.sdk.results import Aborted, BudgetExceeded, CutOff, InvalidOutput, Result
from ama.sdk.stream import Stream

T = TypeVar("T")


@value
class Setup:
    """What a session was opened with, and its forks will be."""

    wiring: Container
    open_session: OpenSession
    options: SessionOptions
    output_retries: int


@asynccontextmanager
async def begun(
    opening: Callable[[], Awaitable[core.Session]], setup: Setup
) -> AsyncIterator["Session"]:
    def pass_on_warning(event: Event) -> None:
        if (notice := notice_of(event, cache_notices=False)) and notice.level == "warn":
            setup.wiring.startup.warn(notice.message)

    with reporting_os_errors():
        session = await opening()
    try:
        session.bus.subscribe(pass_on_warning, deltas=False)
        with reporting_os_errors():
            await session.begin()
        yield Session(session, setup)
    finally:
        await session.close()


class Session:
    """Made by `Client.session`. It runs one prompt at a time; a second raises Busy."""

    def __init__(self, session: core.Session, setup: Setup) -> None:
        self._core = session
        self._setup = setup
        self._streams: WeakSet[Stream[Event, Result[Any]]] = WeakSet()

    @property
    def id(self) -> str:
        return self._core.id

    @property
    def file(self) -> str | None:
        """None unless it was opened with `save=True`."""
        return self._core.file

    @property
    def model(self) -> str:
        return str(self._core.model.ref)

    @property
    def is_busy(self) -> bool:
        return self._core.is_busy

    @property
    def messages(self) -> list[Message]:
        """What the model sees now."""
        return [seen.message for seen in self._core.transcript.context.visible]

    @property
    def entries(self) -> list[Entry]:
        """The whole history, with the ids that `fork` takes."""
        return self._core.transcript.tree.branch()

    @overload
    async def prompt(self, text: str, *, images: Sequence[Picture] = ()) -> Result[str]: ...
    @overload
    async def prompt(
        self, text: str, *, output_type: type[T], images: Sequence[Picture] = ()
    ) -> Result[T]: ...
    async def prompt(
        self, text: str, *, output_type: Any = None, images: Sequence[Picture] = ()
    ) -> Result[Any]:
        """Run the agent until it is done. Cancelling the caller aborts the run."""
        return await self._run(text, output_type, images, None)

    @overload
    def stream(
        self, text: str, *, images: Sequence[Picture] = ()
    ) -> Stream[Event, Result[str]]: ...
    @overload
    def stream(
        self, text: str, *, output_type: type[T], images: Sequence[Picture] = ()
    ) -> Stream[Event, Result[T]]: ...
    def stream(
        self, text: str, *, output_type: Any = None, images: Sequence[Picture] = ()
    ) -> Stream[Event, Result[Any]]:
        """As `prompt`, with the events on the way."""
        stream: Stream[Event, Result[Any]] = Stream(partial(self._run, text, output_type, images))
        self._streams.add(stream)
        return stream

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Hear every event, also between prompts. Returns how to unsubscribe."""
        require_plain_function(listener, "subscribe")
        return self._core.bus.subscribe(listener)

    def steer(self, text: str) -> None:
        """Queue a message for just before the model's next reply."""
        self._queue("steer", text)

    def follow_up(self, text: str) -> None:
        """Queue a message for when the model is done."""
        self._queue("followUp", text)

    async def abort(self) -> None:
        """Stop the run, which raises Aborted. The session can go on."""
        await self._core.abort()

    def set_model(self, model: str) -> None:
        check(model=model)
        self._core.choice.set_model(model)

    def set_thinking(self, level: ThinkingLevel) -> None:
        check(thinking=level)
        self._core.choice.set_thinking(level)

    def set_permission_mode(self, mode: PermissionMode) -> None:
        check(permission_mode=mode)
        self._core.permissions.set_mode(mode)

    async def compact(self, focus: str | None = None) -> CompactionResult:
        """Replace the older history by a summary."""
        check_given(focus=focus)
        await self._end_left_streams()
        with reporting_os_errors():
            return await self._core.compact(focus)

    def fork(self, entry_id: str | None = None) -> AbstractAsyncContextManager["Session"]:
        """A copy up to and including that entry, or of everything, on the same cache."""
        source, options = self._core, self._setup.options
        extensions = replace(options.extensions, tools=dict(options.extensions.tools))
        options = replace(on_same_model(options, source), extensions=extensions)

        async def copy() -> core.Session:
            await self._end_left_streams()
            fork = await self._setup.open_session.fork(source, entry_id, options)
            carry_over(source, fork, with_approvals=True)
            return fork

        return begun(copy, replace(self._setup, options=options))

    def stats(self) -> SessionStats:
        return self._core.stats()

    async def _end_left_streams(self) -> None:
        """Or the next thing after a `break` would find the session busy."""
        for stream in [each for each in self._streams if each.was_left]:
            await stream.aclose()

    def _queue(self, queue: Queue, text: str) -> None:
        check(prompt=text)
        self._core.enqueue(Prompt(text), queue)

    async def _run(
        self, text: str, output_type: Any, images: Sequence[Picture], emit: Listener | None
    ) -> Result[Any]:
        session, wiring = self._core, self._setup.wiring
        check(prompt=text)
        check_given(images=images)
        await self._end_left_streams()
        with reporting_os_errors():
            prompt = Prompt(text, await load_pictures(wiring.agent.images, images, session.model))
            answer = None if output_type is None else self._answer_of(output_type)
        replies: list[AssistantMessage] = []

        def keep_reply(event: Event) -> None:
            if type(event) is MessageEnd and isinstance(event.message, AssistantMessage):
                replies[:] = [event.message]

        if not session.is_busy:  # Otherwise the tools are another run's, and Busy is raised below.
            self._offer(answer)
        tally = session.transcript.tally
        before = tally.own + tally.subtasks
        with reporting_os_errors(), ExitStack() as listening:
            for listener in filter(None, (keep_reply, answer.watch if answer else None, emit)):
                listening.callback(session.bus.subscribe(listener, deltas=listener is emit))
            ran = await session.prompt(prompt)
        result: Result[Any] | None = None
        if replies:
            spent = tally.own + tally.subtasks - before
            output = answer.value if answer else replies[0].text
            result = Result.of(replies[0], spent, output, session.stats().cache, ran.denied)
        return _finished(ran, result, answer)

    def _answer_of(self, output_type: Any) -> CollectAnswer:
        kind = self._setup.wiring.hosts.answer_type(output_type)
        return CollectAnswer(kind, self._core.run_prompt, self._setup.output_retries)

    def _offer(self, answer: CollectAnswer | None) -> None:
        tools = self._setup.options.extensions.tools
        if answer:
            tools[ANSWER_TOOL] = answer
        elif isinstance(tools.get(ANSWER_TOOL), CollectAnswer):
            del tools[ANSWER_TOOL]


def _finished(ran: RunResult, result: Result[T] | None, answer: CollectAnswer | None) -> Result[T]:
    if ran.error and ran.stop_reason == "error":
        with reporting_os_errors():
            raise ran.error
    if (limit := ran.limit) and limit.kind == "repeats":
        raise BudgetExceeded(
            f"The model made the same call {limit.value:g} times with the same result. "
            "Prompt again, and tell it how to go on.",
            result,
        )
    if limit:
        raise BudgetExceeded(
            f"The run stopped at max_{limit.kind}={limit.limit:g}, having reached "
            f"{limit.value:g}. Raise the limit to go further.",
            result,
        )
    if ran.error:
        raise CutOff(ran.error.message, result, code=ran.error.code)
    if ran.stop_reason == "aborted" or result is None:
        raise Aborted("The run was aborted. Prompt again to go on.", result)
    if answer and answer.problem:
        raise InvalidOutput(
            f"The model gave no valid output. {answer.problem} "
            "Raise output_retries, simplify the type, or try another model.",
            result,
        )
    return result
