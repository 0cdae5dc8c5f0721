"""A session on in-memory fakes: no file, socket or real second is involved."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import cached_property

from ama.adapters.tools.arguments import ValueArguments
from ama.adapters.tools.workspace import JobTable
from ama.adapters.wire.retrier import TenacityRetrier
from ama.application.call_model import CallModel
from ama.application.ports.tools import PlannedCall, ToolOutput
from ama.application.runtime import Runtime
from ama.application.session.assemble import AssembleSession
from ama.application.session.inbox import Prompt
from ama.application.session.open_session import OpenSession
from ama.application.session.options import SessionOptions
from ama.application.tools.toolbox import HostTools
from ama.common.presenter import word
from ama.domain.cache.endpoint import Endpoints
from ama.domain.conversation.instructions import Document
from ama.domain.conversation.messages import Text, ToolSpec, text_of
from ama.domain.errors import ModelError
from ama.domain.models.model import Compat, Model, PromptCache
from ama.domain.models.request import Credential
from ama.domain.permissions.action import Action
from ama.domain.permissions.policy import Policy
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings
from ama.domain.usage import Prices, Rates
from ama.testing.clock import FakeClock
from ama.testing.gateway import ScriptedGateway
from ama.testing.sessions import InMemorySessionStore

CWD = "/srv/shop"
RATES = Rates(input=2, output=10, cache_read=0.1, cache_write=2.5, cache_write_1h=4)
MAIN = Model(
    "fake",
    "main",
    "fake",
    "",
    context_window=200_000,
    reasoning=True,
    compat=Compat(supports_long_cache_retention=False),
    prices=Prices(RATES),
    prompt_cache=PromptCache(300, 3600, 1024),
)


def calls(*made, **response):
    """A scripted reply. Each call is a tool's name, or its name and arguments."""
    pairs = [(each, {}) if isinstance(each, str) else each for each in made]
    return {"steps": [{"toolCall": {"name": n, "arguments": a}} for n, a in pairs], **response}


def says(text="ok", **response):
    return {"text": text, **response}


def fails(kind, **error):
    return {"error": {"kind": kind, **error}}


def cached(read=0, write=0, full=0):
    return {"input": full, "output": 1, "cacheRead": read, "cacheWrite": write}


@dataclass
class FakeTool:
    """Takes `seconds` on the clock, then gives `says`, or `tokens` of filler."""

    name: str
    access: str
    clock: FakeClock
    log: list = field(default_factory=list)

    @property
    def spec(self):
        return ToolSpec(self.name, f"Does {self.name}.", {"type": "object", "properties": {}})

    def plan(self, arguments):
        async def run(context):
            self.log.append(("start", self.name, arguments.get("says")))
            if arguments.get("seconds"):
                await self.clock.sleep(arguments["seconds"])
            if "raises" in arguments:
                raise RuntimeError(arguments["raises"])
            self.log.append(("end", self.name, arguments.get("says")))
            filler = "abc " * arguments.get("tokens", 0)
            text = Text(filler or arguments.get("says", "done"))
            return ToolOutput((text,), details={"path": arguments.get("path")})

        return PlannedCall(Action(self.name, self.access), run)


class FakeSandbox:
    def fault(self):
        return None

    def protects(self, path):
        return False


class FakeTools(HostTools):
    """Built-in tools that change no file."""

    @cached_property
    def jobs(self):
        return JobTable()

    def for_subtask(self):
        return self

    def sandbox(self):
        return FakeSandbox()

    def save_output(self, text, suffix):
        return f"/outputs/{len(text)}{suffix}"

    def forget_reads(self, paths, from_line=1):
        pass

    def diff(self, changes):
        return ()

    def plan_undo(self, changes):
        return ()

    def undo(self, changes, plan):
        return None


class FakeCorrections:
    def __init__(self, clock):
        self._clock, self._kept = clock, []

    def current(self):
        return [each for each in self._kept if each.expires_at > self._clock.now()]

    def add(self, correction):
        self._kept = [*(old for old in self._kept if not correction.replaces(old)), correction]


class World:
    """Stands in for every port that has no fake of its own."""

    def __init__(self, *script, models=(MAIN,), mode="full-auto", **settings):
        self.clock = FakeClock(skip_s=10)
        self.gateway = ScriptedGateway(script, self.clock)
        self.store = InMemorySessionStore()
        self.secrets = Secrets()
        self.endpoints = Endpoints()
        self.models = {str(model.ref): model for model in models}
        self.settings = Settings(**settings)
        self.mode = mode
        self.tool_log, self.events, self.warnings, self.granted = [], [], [], []
        access = {"read": "read", "write": "write", "bash": "execute"}
        self.tools = {n: FakeTool(n, a, self.clock, self.tool_log) for n, a in access.items()}
        self.agents_md = ""
        self.retention_history = None
        self.keyless = set()
        self.corrections = FakeCorrections(self.clock)
        self.loaded_hooks, self.hook_exits, self.hook_calls = [], {}, []

    def opener(self):
        call_model = CallModel(
            self.gateway,
            self,
            TenacityRetrier(jitter=lambda: 0),
            self.clock,
            self.secrets,
            self.corrections,
        )
        assemble = AssembleSession(
            cwd=CWD,
            settings=self.settings,
            resolve=self._resolve,
            complete_model=None,  # None of these models is on a local server.
            call_model=call_model,
            endpoints=self.endpoints,
            retention_store=lambda: self,
            policy=Policy(self.mode, CWD),
            grants=self,
            instruction_files=self,
            builtin_tools=lambda session_id, is_saved: FakeTools(self.tools),
            mcp_tools=lambda options, tools, session: None,
            argument_type=ValueArguments,
            resource_files=self,
            is_trusted=lambda: False,
            run_hook=self._run_hook,
            clock=self.clock,
            machine=None,
            secrets=self.secrets,
            word=word,
            mask_held_keys=lambda: None,
        )
        return OpenSession(assemble, self.store, self.store, self._default, self.warnings.append)

    async def runtime(self, **options):
        runtime = await Runtime.open(self.opener(), None, SessionOptions(**options))
        runtime.subscribe(self.events.append)
        await runtime.begin()
        return runtime

    async def open(self, how="new", *names, **options):
        self.session = await getattr(self.opener(), how)(*names, SessionOptions(**options))
        self.session.subscribe(self.events.append)
        await self.session.begin()
        return self.session

    async def run(self, text="go", **options):
        session = await self.open(**options)
        return await session.prompt(Prompt(text))

    async def start(self, text="go", **options):
        """Start a run, and let it go as far as it can without time passing."""
        run = (await self.open(**options)).start(Prompt(text))
        await self.clock.advance(0)
        await self.settle()
        return run

    async def settle(self):
        for _ in range(100):
            await asyncio.sleep(0)

    def of_type(self, *types):
        return [event for event in self.events if event.type in types]

    def sent(self, purpose="turn"):
        return [request for request in self.gateway.requests if request.purpose == purpose]

    def results(self):
        messages = self.session._parts.transcript.context.messages_for(self.session.model)
        return [text_of(m.content) for m in messages if m.role == "toolResult"]

    def _resolve(self, reference):
        if str(reference) not in self.models:
            raise ModelError(f"No {reference}.")
        return self.models[str(reference)]

    async def _default(self):
        return next(iter(self.models.values()))

    async def _run_hook(self, hook, payload):
        self.hook_calls.append(payload)
        exits = self.hook_exits[hook.command]
        return exits.pop(0) if len(exits) > 1 else exits[0]

    def require(self, model):
        if model.id in self.keyless:
            raise ModelError("No key.", code="key_missing")

    async def for_model(self, model):
        self.require(model)
        return Credential()

    async def renew(self, model, refused):
        return None

    def load(self):
        return self.retention_history

    def save(self, history):
        self.retention_history = history

    def rules(self, cwd):
        return self.granted

    def add(self, cwd, rules):
        self.granted += rules

    def standing_documents(self, may_send):
        return [Document(f"{CWD}/AGENTS.md", self.agents_md)]

    def subfolder_documents(self, paths, may_send):
        return []

    def hooks(self, trusted):
        return self.loaded_hooks

    def skills(self, trusted):
        return []

    templates = skills


def model(id, **fields):
    return replace(MAIN, id=id, **fields)
