"""The model use cases on the bundled data, with no file of the user's, process or socket."""

from ama.adapters.auth.store import entries_in
from ama.adapters.catalog.bundled import BundledCatalog
from ama.adapters.catalog.providers import ConfiguredProviders
from ama.application.models.choose_default_model import ChooseDefaultModel
from ama.application.models.credentials import FindKey
from ama.application.models.registry import Registry
from ama.application.models.resolve_model import ResolveModel
from ama.domain.models.keys import KeyLookup
from ama.domain.secrets import Secrets

CATALOG = BundledCatalog(None, print)
CHAT, RESPONSES, MESSAGES = "openai-completions", "openai-responses", "anthropic-messages"
CODEX_LOGIN = {
    "type": "oauth",
    "flavor": "codex",
    "accessToken": "a",
    "refreshToken": "r",
    "expiresAt": 1,
}


def relay(*models, **row):
    """A provider row. A model is an id or a whole entry."""
    entries = [{"id": model} if isinstance(model, str) else model for model in models]
    return {"baseUrl": "https://relay.example/v1", "models": entries, **row}


class Models:
    """`commands` maps a key command to its output or error, `servers` an address to its ids."""

    def __init__(
        self, rows=None, *, env=None, stored=None, given=None, commands=None, servers=None
    ):
        self.env, self.stored = env or {}, entries_in({"providers": stored or {}}, "auth.json")
        self.commands, self.servers = commands or {}, servers or {}
        self.ran, self.asked, self.secrets = [], [], Secrets()
        providers = ConfiguredProviders(
            CATALOG.provider_rows(), rows or {}, self.stored, self.env, given or ()
        )
        self.registry = Registry(providers, CATALOG)
        self.keys = KeyLookup(self.stored, self.env, self.env)
        self.resolve = ResolveModel(self.registry, self.keys)
        self.credentials = FindKey(
            self.registry, lambda: self.keys, self._run, self.secrets, given or {}
        )

    async def key(self, reference):
        return (await self.credentials.for_model(self.resolve(reference))).secret

    async def default(self, configured=None):
        return await ChooseDefaultModel(
            configured, self.resolve, self.registry, self.keys, self._ask
        )()

    async def _run(self, command, environ):
        self.ran.append(command)
        if isinstance(self.commands[command], Exception):
            raise self.commands[command]
        return self.commands[command]

    async def _ask(self, base_url):
        self.asked.append(base_url)
        return self.servers.get(base_url, [])
