"""The use cases that connect a server, on in-memory files, lists, replies and time."""

import asyncio

from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.errors import AmaError
from ama.domain.relays.discovery import ServedModel
from ama.testing.clock import FakeClock
from ama.testing.config import InMemoryAuthStore, InMemoryConfigEditor
from tests.support.catalog import CATALOG


class Gateway:
    """`steps(model)` gives seconds to wait, "start", "open", "text", or a failure to raise."""

    def __init__(self, clock):
        self.steps = lambda model: ["start", "text"]
        self.sent, self.ended, self.keys, self.load = [], [], [], []
        self._clock, self._zero = clock, clock.now()

    async def send(self, request, credential, reply):
        self.sent.append((self._elapsed_s(), request.model))
        self.keys.append(credential.secret)
        self.load.append(len(self.sent) - len(self.ended))
        try:
            for step in self.steps(request.model):
                if isinstance(step, Exception):
                    raise step
                if step == "start":
                    reply.start()
                elif step == "open":
                    reply.open("text")
                elif step == "text":
                    reply.write("text", "ok")
                else:
                    await self._clock.sleep(step)
            reply.finish("stop")
        finally:
            self.ended.append(self._elapsed_s())

    def _elapsed_s(self):
        return round(self._clock.now() - self._zero, 3)


class User:
    """Agrees to everything but what `refuses` names. `meanwhile` runs at the last question."""

    def __init__(self, key="sk-typed-0123456789", refuses=(), meanwhile=lambda: None):
        self.key, self.refuses, self.meanwhile = key, refuses, meanwhile
        self.asked, self.progress = {}, []

    def ask_key(self, provider_id):
        self._ask("key", provider_id)
        return self.key

    def allow_key_reuse(self, provider_id, origins):
        self._ask("reuse", origins)

    def allow_probing(self, estimate):
        self._ask("probing", estimate)
        return True

    def choose_default(self, suggested, models):
        return suggested

    def allow_saving(self, provider_id, channels, models, default):
        self._ask("saving", default)
        self.meanwhile()

    def show_progress(self, done, total):
        self.progress.append((done, total))

    def show_report(self, report):
        self.report = report
        self.statuses = {result.model.id: result.status for result in report.results}

    def _ask(self, question, subject):
        self.asked[question] = subject
        if question in self.refuses:
            raise AmaError("Nothing was done.", code="declined")


class World:
    def __init__(self, *served, config=None, stored=None, env=None):
        self.served, self.env = list(served), env or {}
        self.editor, self.store = InMemoryConfigEditor(config), InMemoryAuthStore(stored)
        self.clock = FakeClock()
        self.gateway = Gateway(self.clock)
        self.listed, self.warnings = [], []

    def wiring(self):
        """As a new process would see the files."""
        environ = {"HOME": "/nowhere", "AMA_NO_INIT": "1", **self.env}
        launch = StartupOptions(
            "/nowhere", environ, self.warnings.append, config=self.editor.read()
        )
        wiring = Container(launch)
        wiring.models.catalog.override(CATALOG)
        wiring.config.config_editor.override(self.editor)
        wiring.config.auth_stores.override((self.store,))
        wiring.shared.clock.override(self.clock)
        wiring.models.gateway.override(self.gateway)
        wiring.setup.model_lists.override(self._list)
        return wiring

    async def finish(self, work):
        task = asyncio.ensure_future(work)
        while not task.done():
            await self.clock.advance(60)
        return task.result()

    def row(self, provider_id="hub"):
        return self.editor.read()["providers"][provider_id]

    async def _list(self, endpoint, credential):
        self.listed.append((endpoint.base_url, credential.secret))
        return [ServedModel(each) if isinstance(each, str) else each for each in self.served]
