"""What a host module's `create(api)` is given. The SDK's client offers the same."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from difflib import get_close_matches
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar, get_args, overload

from ama.application.events import Event
from ama.application.ports.tools import MakeTool, Tool
from ama.application.session.options import Extensions, WarmingDecider
from ama.domain.errors import UsageError
from ama.domain.models.request import PayloadEditor
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import phrase, with_commas
from ama.domain.value import value

HOST_API = 1
EVERY_EVENT = "*"
FINISH_WAIT_S = 10

P = ParamSpec("P")
R = TypeVar("R")
Handler = Callable[[Any], object]


@value
class MarkedTool(Generic[P, R]):
    """A function with its options as a tool. It can still be called."""

    function: Callable[P, R]
    name: str | None = None
    description: str | None = None
    needs_approval: bool = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "MarkedTool[..., R]":
        bound = self.function.__get__(instance, owner)
        return MarkedTool(bound, self.name, self.description, self.needs_approval)


@overload
def tool(
    function: Callable[P, R],
    *,
    name: str | None = None,
    description: str | None = None,
    needs_approval: bool = False,
) -> MarkedTool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, needs_approval: bool = False
) -> Callable[[Callable[P, R]], MarkedTool[P, R]]: ...
def tool(function: Any = None, **options: Any) -> Any:
    """Rename a tool, describe it, or have it ask first. A plain function needs no decorator."""
    if function is not None and not callable(function):
        raise UsageError(
            phrase(
                "ama.tool takes a function. To rename one, write name={given:.80}.",
                given=repr(function),
            )
        )
    return partial(MarkedTool, **options) if function is None else MarkedTool(function, **options)


def as_tools(functions: Iterable[Callable[..., Any]], make_tool: MakeTool) -> dict[str, Tool]:
    """Make a tool of each function, by name. Raises UsageError if two share one."""
    tools: dict[str, Tool] = {}
    for function in functions:
        marked = function if isinstance(function, MarkedTool) else MarkedTool(function)
        made = make_tool(marked.function, marked.name, marked.description, marked.needs_approval)
        if tools.setdefault(name := made.spec.name, made) is not made:
            raise UsageError(
                phrase("Two tools are named '{name}'. Use ama.tool(function, name=...).", name=name)
            )
    return tools


def _require_function(given: object, method: str) -> None:
    if not callable(given):
        raise UsageError(
            phrase(
                "{method} takes a function, not {given:.80}. Pass it without calling it.",
                method=method,
                given=repr(given),
            )
        )


def require_plain_function(given: object, method: str) -> None:
    _require_function(given, method)
    if inspect.iscoroutinefunction(given):
        raise UsageError(
            phrase(
                "{method} cannot await its function. Write `def`, not `async def`.", method=method
            )
        )


@value
class CacheHooks:
    """`api.cache`: lets a host decide on warmings and edit requests."""

    _extensions: Extensions

    def on_warming_decision(self, decide: WarmingDecider) -> None:
        """`decide(offer)` answers "warm", "stop", or None to leave it to ama. The last one wins."""
        _require_function(decide, "on_warming_decision")
        self._extensions.warming_deciders.append(decide)

    def on_payload(self, edit: PayloadEditor) -> None:
        """`edit(body)` returns another body to send, or None. An edited request is not warmed."""
        require_plain_function(edit, "on_payload")

        def checked(body: dict[str, Any]) -> dict[str, Any] | None:
            if isinstance(edited := edit(body), dict | None):
                return edited
            raise TypeError(
                phrase("It returned a {kind}, and not a dict or None.", kind=type(edited).__name__)
            )

        self._extensions.payload_editors.append(checked)


class Host:
    """The `api` that a host module's `create` gets, to add tools and listen to events."""

    def __init__(self, extensions: Extensions, make_tool: MakeTool, notify: Notify) -> None:
        self.cache = CacheHooks(extensions)
        self._extensions = extensions
        self._make_tool = make_tool
        self._notify = notify
        self._handlers: dict[str, tuple[Handler, ...]] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._reported: list[Handler] = []

    def add_tool(self, function: Callable[..., Any]) -> None:
        """Offer a typed function to the model. It takes the place of a tool of the same name."""
        _require_function(function, "add_tool")
        self._extensions.tools.update(as_tools([function], self._make_tool))

    def on(self, event_type: str, handler: Handler) -> None:
        """Call `handler(event)` for each event of this type, or with "*" for all of them."""
        known = [name for kind in get_args(Event) for name in _type_names(kind)]
        if event_type not in (EVERY_EVENT, *known):
            choices = get_close_matches(str(event_type), known) or (EVERY_EVENT, *known)
            raise UsageError(
                phrase(
                    "There is no event {event_type!r}. Use {choices}.",
                    event_type=event_type,
                    choices=with_commas(choices),
                )
            )
        _require_function(handler, "on")
        if not self._handlers:
            self._extensions.listeners.append(self._dispatch)
            self._extensions.finishers.append(self._finish)
        self._handlers[event_type] = (*self._handlers.get(event_type, ()), handler)

    def _dispatch(self, event: Event) -> None:
        for handler in self._handlers.get(event.type, ()) + self._handlers.get(EVERY_EVENT, ()):
            try:
                outcome = handler(event)
            except (Exception, SystemExit) as error:
                self._report(handler, event, error)
            else:
                if outcome is not None and inspect.isawaitable(outcome):
                    running = asyncio.create_task(self._follow(handler, event, outcome))
                    self._running.add(running)
                    running.add_done_callback(self._running.discard)

    async def _follow(self, handler: Handler, event: Event, outcome: Awaitable[object]) -> None:
        try:
            await outcome
        except (Exception, SystemExit) as error:
            self._report(handler, event, error)

    async def _finish(self) -> None:
        if others := self._running - {asyncio.current_task()}:
            _, unfinished = await asyncio.wait(others, timeout=FINISH_WAIT_S)
            for running in unfinished:
                running.cancel()
            if unfinished:
                self._notify(Notice("handler_stopped", {"seconds": FINISH_WAIT_S}))

    def _report(self, handler: Handler, event: Event, error: BaseException) -> None:
        """Warn once for each handler, since it may fail on every event."""
        if handler not in self._reported:
            self._reported.append(handler)
            self._notify(Notice("handler_failed", {"event": event.type, "error": repr(error)}))


def _type_names(kind: type) -> tuple[str, ...]:
    return get_args(kind.__annotations__["type"])
