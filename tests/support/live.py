"""The real agent over loopback HTTP, in this process and on a fake clock."""

import asyncio

from ama.application.session.inbox import Prompt
from ama.application.session.options import Extensions, SessionOptions
from ama.container import Container
from ama.testing.clock import FakeClock
from tests.support.agent import FakeTool
from tests.support.relay import CHAT, GEMINI, MESSAGES, RESPONSES, Call, Relay, Reply

CHANNELS = {"messages": MESSAGES, "chat": CHAT, "responses": RESPONSES, "gemini": GEMINI}
SONNET = "claude-sonnet-5-5"


def relay_config(relay, *models, **row):
    """One provider, `relay`, that serves these models on all four protocols."""
    channels = {n: {"api": api, "baseUrl": relay.base_url(api)} for n, api in CHANNELS.items()}
    entries = [{"id": m} if isinstance(m, str) else m for m in models or [SONNET]]
    listed = [{"channels": list(channels), **entry} for entry in entries]
    return {
        "defaultModel": f"relay/{entries[0]['id']}",
        "providers": {
            "relay": {"apiKey": relay.key, "channels": channels, "models": listed, **row}
        },
    }


def work(seconds=0, tokens=0):
    """A reply that calls a tool which takes that long and says that much."""
    return Reply(calls=[Call("work", {"seconds": seconds, "tokens": tokens})])


class Live:
    def __init__(self, ama, *, skip_s=0, **relay_options):
        self.ama = ama
        self.clock = FakeClock(skip_s=skip_s, settle=self._settle)
        self.relay = Relay(now=self.clock.now, **relay_options)
        self.tool = FakeTool("work", "read", self.clock)
        self.events = []
        self.session = self.wiring = None
        self._in_flight = 0

    async def __aenter__(self):
        self.relay.__enter__()
        return self

    async def __aexit__(self, *_):
        await self.close()
        self.relay.__exit__()

    async def open(self, how="new", *names, config=None, deciders=(), **options):
        """As a new process would: nothing is carried over but the files."""
        await self.close()
        self.config = {**relay_config(self.relay), **(config or {})}
        self.wiring = Container(self.ama.launch(config=self.config))
        self.wiring.shared.clock.override(self.clock)
        self._gateway = self.wiring.models.gateway()
        self.wiring.models.gateway.override(self)
        host = Extensions(tools={"work": self.tool}, warming_deciders=list(deciders))
        options = SessionOptions(extensions=host, **options)
        self.session = await getattr(self.wiring.agent.open_session(), how)(*names, options)
        self.session.subscribe(self.events.append, deltas=False)
        await self.session.begin()
        return self.session

    async def close(self):
        if self.session:
            await self.session.close()
            await self.wiring.shared.http().aclose()
            self.session = None

    async def prompt(self, text="go", step_s=5):
        """Time passes only while tools and retries wait."""
        run = self.session.start(Prompt(text))
        await self._settle()
        while not run.done():
            await self.clock.advance(step_s)
        return run.result()

    def of_type(self, name):
        return [event for event in self.events if event.type == name]

    async def send(self, request, credential, reply):
        self._in_flight += 1
        try:
            await self._gateway.send(request, credential, reply)
        finally:
            self._in_flight -= 1

    async def _settle(self):
        quiet_passes = 0
        while quiet_passes < 30:
            quiet_passes = 0 if self._in_flight else quiet_passes + 1
            await asyncio.sleep(0.0005 if self._in_flight else 0)
