"""A loopback relay that speaks four protocols, and rejects and bills as the vendors do.

It uses the standard library alone and nothing of ama's, so it judges ama independently.

    with Relay() as relay:  # also inside async tests: it runs in its own threads
        relay.script(
            Fault(429, headers={"retry-after": "0"}),
            Reply(thinking="Look first.", calls=[Call("read", {"path": "a.txt"})]),
            Reply("Done."),
        )
        run(base_url=relay.base_url(MESSAGES), key=relay.key)  # relay.url has no /v1
        assert relay.rejections == []
        assert relay.requests[-1].tool_results[0].text == "..."

Who answers: the script, else `responder(request)` unless it gives None, else the model's `reply`
("ok"). Rejected requests and warmings (`request.is_warming`) leave the script alone; a responder
does see warmings.

Settings: any field of `Behaviour` is a keyword of `Relay` and of `relay.configure`. `models` is a
list of ids, or maps each id to its own settings; without it every id is served.

    Relay(now=clock.now, cache="implicit", block_tokens=128, window_tokens=50_000)
    Relay(models={"a": {"protocols": [CHAT]}, "b": {"reply": Fault.error_in_stream("down")}})
    Relay(key=None, listing=Listing(style="anthropic", auth="bearer"))  # None: no key needed

What it saw: `requests` (see `Request`), `listings`, `rejections`, `bill`, `connections`,
`disconnects` and `max_in_flight`. `wait_until(lambda: ...)` blocks until one of them has moved,
`release()` ends hangs and `evict()` empties the cache.
"""

from tests.support.relay.behaviour import Behaviour
from tests.support.relay.billing import Bill, Prices, Usage
from tests.support.relay.listing import Listing
from tests.support.relay.relay import KEY, Relay
from tests.support.relay.request import CHAT, GEMINI, MESSAGES, PROTOCOLS, RESPONSES, Request
from tests.support.relay.script import Call, Fault, Reply

__all__ = [
    "CHAT",
    "GEMINI",
    "KEY",
    "MESSAGES",
    "PROTOCOLS",
    "RESPONSES",
    "Behaviour",
    "Bill",
    "Call",
    "Fault",
    "Listing",
    "Prices",
    "Relay",
    "Reply",
    "Request",
    "Usage",
]
