"""The relay itself: routes a request, judges it, picks its answer and keeps the record."""

import itertools
import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, Self

from tests.support.relay import rules
from tests.support.relay.answer import Answer, fit
from tests.support.relay.behaviour import Behaviour
from tests.support.relay.billing import Bill
from tests.support.relay.cache import PromptCache
from tests.support.relay.delivery import deliver_answer, deliver_fault
from tests.support.relay.listing import Listing
from tests.support.relay.protocols import chat, gemini, messages, responses
from tests.support.relay.rejection import Rejection
from tests.support.relay.request import CHAT, GEMINI, MESSAGES, RESPONSES, Request
from tests.support.relay.script import Fault, Reply
from tests.support.relay.server import POLL_S, Exchange, Server

KEY = "sk-relay-0123456789abcdef"
DEFAULT_MODEL = "claude-sonnet-5-5"
WARMING_MAX_TOKENS = 16
_MODULES = {CHAT: chat, RESPONSES: responses, MESSAGES: messages, GEMINI: gemini}
_ROUTES = {"/chat/completions": CHAT, "/responses": RESPONSES, "/messages": MESSAGES}
_GEMINI_ROUTE = re.compile(r"/v1(beta)?/models/.+:(streamG|g)enerateContent")


class Relay:
    def __init__(
        self,
        *,
        responder: Callable[[Request], Reply | Fault | None] | None = None,
        now: Callable[[], float] = time.time,
        key: str | None = KEY,
        models: Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
        listing: Listing | None = None,
        root: str = "/v1",  # where all but Gemini's paths start
        console: bool = False,  # answer unknown paths with an HTML page, not a 404
        keep_content: bool = True,  # off: `requests` keeps no prompts, for long benchmarks
        **behaviour: Any,
    ) -> None:
        self.responder, self.key, self.listing = responder, key, listing or Listing()
        self.behaviour = Behaviour(**behaviour)
        self.requests: list[Request] = []
        self.listings: list[Request] = []
        self.bill = Bill()
        self.max_in_flight = 0
        self._now, self._root, self._console, self._keep_content = now, root, console, keep_content
        self._names = [DEFAULT_MODEL] if models is None else list(models)
        self._serves_any_model = models is None
        self._overrides = models if isinstance(models, Mapping) else {n: {} for n in self._names}
        self._script: deque[Reply | Fault] = deque()
        self._cache = PromptCache()
        self._prompts_seen: set[int] = set()
        self._serials = itertools.count(1)
        self._in_flight: list[tuple[Exchange, Request]] = []
        self._released = threading.Event()
        self._lock = threading.Lock()
        self._crashes: list[Exception] = []

    def __enter__(self) -> Self:
        self._server = Server(self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        if self._crashes:  # A failed assertion in a responder must fail the test.
            raise self._crashes[0]

    def base_url(self, protocol: str = CHAT) -> str:
        return self.url + ("/v1beta" if protocol == GEMINI else self._root)

    def script(self, *steps: Reply | Fault) -> None:
        self._script.extend(steps)

    def configure(self, **behaviour: Any) -> None:
        self.behaviour = replace(self.behaviour, **behaviour)

    def evict(self) -> None:
        with self._lock:
            self._cache.evict()

    def release(self) -> None:
        """Let the requests that hang now go on; later hangs wait for another call."""
        with self._lock:
            self._released.set()
            self._released = threading.Event()

    def wait_until(self, condition: Callable[[], object], timeout_s: float = 10) -> None:
        """Blocks: in async tests, call it through `asyncio.to_thread`."""
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"Still waiting after {len(self.requests)} requests.")
            time.sleep(POLL_S)

    @property
    def rejections(self) -> list[str]:
        """Why the relay refused what it refused. Scripted faults are not among them."""
        return [r.rejection for r in self.listings + self.requests if r.rejection]

    @property
    def connections(self) -> int:
        return len(self._server.accepted)

    @property
    def disconnects(self) -> int:
        return sum(request.disconnected for request in self.requests)

    def _answer(self, request: Request, exchange: Exchange) -> None:
        request.at, request.protocol = self._now(), self._route(request)
        protocol = _MODULES.get(request.protocol, chat)
        released = self._released
        self._count_in_flight(exchange, request)
        answer, fault = None, None
        try:
            answer, fault = self._decide(request, protocol)
        except Rejection as no:
            request.rejection = no.message
            fault = Fault(no.status, message=no.message, code=no.code)
        except Exception as crash:
            self._crashes.append(crash)
            fault = Fault(400, message=f"The test relay crashed: {crash!r}")
        # Recorded only now, so that a test never sees a request half parsed or unbilled.
        (self.listings if request.method == "GET" else self.requests).append(request)
        try:
            if answer:
                deliver_answer(exchange, protocol, answer, fault, released)
            elif fault:
                deliver_fault(exchange, protocol, fault)
        finally:
            if not self._keep_content:
                request.drop_content()

    def _route(self, request: Request) -> str:
        path = request.path
        if request.method == "POST":
            if _GEMINI_ROUTE.fullmatch(path):
                return GEMINI
            return next((api for end, api in _ROUTES.items() if path == self._root + end), "")
        if path == f"{self._root}/models":
            return GEMINI if "x-goog-api-key" in request.headers else CHAT
        return GEMINI if path == "/v1beta/models" else ""

    def _count_in_flight(self, exchange: Exchange, request: Request) -> None:
        with self._lock:
            self._in_flight = [
                (other, its_request)
                for other, its_request in self._in_flight
                if other.current is its_request and other.is_answering and not other.has_left()
            ] + [(exchange, request)]
            self.max_in_flight = max(self.max_in_flight, len(self._in_flight))

    def _decide(self, request: Request, protocol: ModuleType) -> tuple[Answer | None, Fault | None]:
        if not request.protocol:
            if self._console:
                return None, Fault.html()
            raise Rejection(f"Invalid URL ({request.method} {request.path})", 404)
        if request.method == "GET":
            return None, self._list(request)
        behaviour = self._admit(request, protocol)
        step = self._next_step(request) or behaviour.reply
        reply, fault = (step.reply, step) if isinstance(step, Fault) else (step, None)
        if reply is None:
            return None, fault
        if request.max_tokens == 0:
            reply = Reply(delay_s=reply.delay_s)
        with self._lock:
            prompt = self._cache.serve(request, behaviour)
            answer = fit(reply, request, behaviour, prompt, next(self._serials), protocol.ID_PREFIX)
            request.bill = answer.bill
            self.bill += answer.bill
        return answer, fault

    def _list(self, request: Request) -> Fault:
        is_gemini = request.protocol == GEMINI
        self._check_key(request, gemini.KEY_HEADERS if is_gemini else self.listing.key_headers)
        models = [(name, self._behaviour_of(name)) for name in self._names]
        return self.listing.fault or Fault(200, self.listing.page(request, models))

    def _admit(self, request: Request, protocol: ModuleType) -> Behaviour:
        try:
            request.body = json.loads(request.raw.decode())
            protocol.parse(request)
            self._check_key(request, protocol.KEY_HEADERS)
            behaviour = self._behaviour_of(request.model)
            if request.protocol not in behaviour.protocols:
                message = f"The model `{request.model}` is not served on {request.path}."
                raise Rejection(message, 404, "model_not_found")
            rules.check(request, behaviour, protocol)
        except (LookupError, TypeError, ValueError, AttributeError) as flaw:
            raise Rejection(f"Malformed request body: {flaw!r}") from flaw
        return behaviour

    def _behaviour_of(self, model: str) -> Behaviour:
        if not self._serves_any_model and model not in self._overrides:
            raise Rejection(f"The model `{model}` does not exist.", 404, "model_not_found")
        overrides = self._overrides.get(model)
        return replace(self.behaviour, **overrides) if overrides else self.behaviour

    def _check_key(self, request: Request, headers: Sequence[str]) -> None:
        expected = {"authorization": f"Bearer {self.key}"}
        if self.key is None or any(
            request.headers.get(name) == expected.get(name, self.key) for name in headers
        ):
            return
        if request.protocol == GEMINI:
            raise Rejection(
                "API key not valid. Please pass a valid API key.", 400, "API_KEY_INVALID"
            )
        raise Rejection("Incorrect API key provided.", 401, "invalid_api_key")

    def _next_step(self, request: Request) -> Reply | Fault | None:
        prompt = hash((request.model, *(block.content for block in request.blocks)))
        is_tiny = request.max_tokens is not None and request.max_tokens <= WARMING_MAX_TOKENS
        with self._lock:
            request.is_warming = request.max_tokens == 0 or (
                is_tiny and prompt in self._prompts_seen
            )
            if not is_tiny:
                self._prompts_seen.add(prompt)
            if self._script and not request.is_warming:
                return self._script.popleft()
        return self.responder(request) if self.responder else None
