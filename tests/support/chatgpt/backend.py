"""The test relay under the rules of one ChatGPT backend."""

from tests.support.chatgpt.issuer import ACCOUNT_ID
from tests.support.relay import CHAT, RESPONSES, Fault, Relay
from tests.support.relay.answer import frame
from tests.support.relay.delivery import deliver_answer, deliver_fault
from tests.support.relay.protocols import parts, responses
from tests.support.relay.rejection import Rejection, require

USAGE_PATH = "/backend-api/wham/usage"
UNSUPPORTED = "subscription_sharing_unsupported_capability"
_ROOTS = {"siwc": "/v1", "codex": "/backend-api/codex"}
_NEVER = {"max_output_tokens", "temperature", "top_p", "prompt_cache_retention"}
_FORBIDDEN = {
    "codex": {*_NEVER, "prompt_cache_options"},
    "siwc": {
        *_NEVER,
        *("background", "conversation", "max_tool_calls", "metadata", "moderation", "multi_agent"),
        *("previous_response_id", "prompt", "prompt_cache_options", "safety_identifier"),
        *("top_logprobs", "truncation", "user"),
    },
}


def refusal(status, headers=None, **error):
    return Fault(status, {"error": {"message": "Refused.", **error}}, headers or {})


def failed_stream(code):
    return Fault(chunks=[responses.error_frame(500, "Refused.", code).data], status=200)


class Backend(Relay):
    """`quota_headers` and `rate_limits`, an event, come with each reply; `usage` is wham/usage."""

    def __init__(self, issuer, flavor, **options):
        super().__init__(root=_ROOTS[flavor], protocols=[RESPONSES], **options)
        self.issuer, self.flavor = issuer, flavor
        self.quota_headers, self.rate_limits, self.usage = {}, None, {}
        self.originator = "codex_cli_rs"

    def _answer(self, request, exchange):
        request.at, request.protocol = self._now(), self._route(request)
        dialect = _Dialect(self)
        try:
            answer, fault = self._decide(request, dialect)
        except Rejection as no:
            request.rejection = no.message
            answer, fault = None, Fault(no.status, {"detail": no.message})
        (self.listings if request.method == "GET" else self.requests).append(request)
        if answer:
            headers = self.quota_headers
            exchange.open_stream = lambda: type(exchange).open_stream(exchange, 200, headers)
            try:
                deliver_answer(exchange, dialect, answer, fault, self._released)
            finally:
                del exchange.open_stream
        else:
            deliver_fault(exchange, responses, fault)

    def _route(self, request):
        asks_usage = (self.flavor, request.path) == ("codex", USAGE_PATH)
        return CHAT if asks_usage else super()._route(request)

    def _list(self, request):
        self._check_key(request, ())
        if request.path == USAGE_PATH:
            return Fault(200, self.usage)
        require(self.flavor == "siwc" or request.query.get("client_version"), "no client_version")
        models = [
            {"slug": "gpt-6.1-sol", "display_name": "GPT-6.1 Sol", "visibility": "list"},
            {"slug": "gpt-internal", "display_name": "Internal", "visibility": "hide"},
        ]
        return Fault(200, {"models": models})

    def _check_key(self, request, headers):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        grant = self.issuer.access_tokens.get(token)
        if not (grant and grant.is_live and grant.flavor == self.flavor):
            raise Rejection("The token is not valid.", 401)
        named = (request.headers.get("chatgpt-account-id"), request.headers.get("originator"))
        expected = (ACCOUNT_ID, self.originator) if self.flavor == "codex" else (None, None)
        require(named == expected, f"The account and originator should be {expected}.")


class _Dialect:
    """Stands in for the relay's Responses module."""

    def __init__(self, backend):
        self._backend = backend
        self._namespace = None

    def __getattr__(self, name):
        return getattr(responses, name)

    def parse(self, request):
        body, flavor = request.body, self._backend.flavor
        require(body["store"] is False and body["stream"] is True, "store and stream are fixed.")
        require(isinstance(body["input"], list), "Input must be a list.")
        require(not (extra := body.keys() & _FORBIDDEN[flavor]), f"Unsupported: {extra}")
        require(all(item.get("role") != "system" for item in body["input"]), "No system items.")
        responses.parse(request)
        if flavor == "codex":
            require(request.headers.get("session-id") or "prompt_cache_key" not in body, "session")
        elif tools := body.get("tools"):
            self._unwrap(request, tools)

    def _unwrap(self, request, tools):
        require(all(tool["type"] == "namespace" for tool in tools), "Flat tools are unsupported.")
        (space,) = tools
        require(space["description"], "A namespace needs a description.")
        self._namespace = space["name"]
        request.tool_blocks = [parts.tool_block(tool) for tool in space["tools"]]
        calls = (item for item in request.body["input"] if item.get("type") == "function_call")
        require(all(call.get("namespace") == space["name"] for call in calls), "Lost namespace.")

    def stream(self, answer):
        if limits := self._backend.rate_limits:
            yield frame("start", {"type": "codex.rate_limits", **limits}, "codex.rate_limits")
        call = b'"type":"function_call",'
        named = call + f'"namespace":"{self._namespace}",'.encode() if self._namespace else call
        for each in responses.stream(answer):
            if each.stage == "end":  # These backends leave the final output empty.
                final = responses.whole(answer) | {"output": []}
                name = f"response.{final['status']}"
                yield frame("end", {"type": name, "response": final}, name)
            else:
                yield each._replace(data=each.data.replace(call, named))
