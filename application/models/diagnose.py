"""The checks of `ama doctor`."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from ama.application.models.listing import ListedProvider, ListProviders
from ama.application.models.price_age import PriceAge
from ama.application.models.resolve_model import ResolveModel
from ama.application.ports.models import Corrections
from ama.application.ports.resources import ResourceFiles
from ama.application.ports.system import Clock
from ama.application.ports.tools import Sandbox
from ama.application.tools.toolbox import require_known_in_config
from ama.domain.config import is_header_value
from ama.domain.errors import AmaError
from ama.domain.models.facts import NO_FACTS
from ama.domain.models.failure import LEVEL, LIMIT, OMIT, SWITCH
from ama.domain.models.keys import how_to_give_key
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider
from ama.domain.models.recommend import Choice
from ama.domain.notice import Notice
from ama.domain.permissions.rule import require_effective
from ama.domain.resources.hooks import guard_rules
from ama.domain.settings import Settings
from ama.domain.value import value

Topic = Literal[
    "config", "keys", "hooks", "skills", "files", "loaded", "sandbox",
    "provider", "model", "fallback", "network", "prices", "learnt",
]  # fmt: skip


@value
class Finding:
    """The result of one check."""

    level: Literal["ok", "warning", "error"]
    topic: Topic
    notice: Notice
    """Under the topic `provider`, its field of that name says which."""


@value
class DiagnoseSetup:
    """Checks that the user's files load and, if they do, the providers and models in them."""

    config_file: Callable[[], Path]
    exists: Callable[[Path], bool]
    load_settings: Callable[[], Settings]
    load_keys: Callable[[], object]
    load_grants: Callable[[], object]
    load_mcp_servers: Callable[[], object]
    """Warns of what it leaves out, and starts no server."""
    load_keymap: Callable[[], object]
    is_trusted: Callable[[], bool]
    resource_files: Callable[[], ResourceFiles]
    take_inventory: Callable[[], tuple[list[Notice], list[Notice]]]
    built_in_tools: Collection[str]
    sandbox: Callable[[], Sandbox]
    diagnose: Callable[[], "Diagnose"]

    async def __call__(self, warnings: Sequence[str]) -> list[Finding]:
        """`warnings` is the list to which the adapters add theirs while the checks run."""
        findings, unread = await self._check(), list[Notice]()
        try:
            loaded, unread = self.take_inventory()
        except (AmaError, OSError) as error:
            findings.append(_failed("files", str(error)))
        else:
            findings += (Finding("ok", "loaded", each) for each in loaded)
        for notice in (*(Notice("message", {"text": text}) for text in warnings), *unread):
            findings.append(Finding("warning", "files", notice))
        return _without_repeats(findings)

    async def _check(self) -> list[Finding]:
        # Both files are read even if the first is broken, so that one run shows every fault.
        findings = []
        if error := _error_of(self.load_settings):
            findings.append(Finding("error", "config", Notice("config_broken", {"error": error})))
        if error := _error_of(self.load_keys):
            findings.append(Finding("error", "keys", Notice("keys_broken", {"error": error})))
        if findings:
            return findings
        path = self.config_file()
        about = {"path": str(path)}
        config = Notice("config_found", about) if self.exists(path) else Notice("no_config", about)
        findings = [
            Finding("ok", "config", config),
            *self._other_files(),
            *self._tool_names(),
            self._sandbox_finding(),
        ]
        try:
            return findings + await self.diagnose()()
        except AmaError as failure:
            return [*findings, _failed("config", failure.message)]

    def _other_files(self) -> Iterator[Finding]:
        files, trust_faults = self.resource_files(), _faults("files", self.is_trusted)
        trusted = not trust_faults and self.is_trusted()

        def load_hooks() -> None:
            for rule in guard_rules(files.hooks(trusted=trusted)):
                require_effective(rule, self.built_in_tools)

        yield from trust_faults
        yield from _faults("hooks", load_hooks)
        yield from _faults("skills", lambda: files.skills(trusted=trusted))
        yield from _faults("files", self.load_grants)
        yield from _faults("files", self.load_mcp_servers)
        # Only a warning: the terminal goes on with the default keys.
        yield from (replace(each, level="warning") for each in _faults("files", self.load_keymap))

    def _tool_names(self) -> list[Finding]:
        settings, tools = self.load_settings(), self.built_in_tools
        rules = (*settings.permission.deny, *settings.permission.ask)
        faults = [f for r in rules for f in _faults("config", partial(require_effective, r, tools))]
        unknown = _faults("config", lambda: require_known_in_config(settings.tools, tools))
        # Only a warning: a host module or an MCP server, which doctor does not start, may add it.
        return faults + [replace(each, level="warning") for each in unknown]

    def _sandbox_finding(self) -> Finding:
        with closing(self.sandbox()) as sandbox:
            fault = sandbox.fault()
        notice = Notice("auto_unavailable", {"reason": fault}) if fault else Notice("sandbox_ready")
        return Finding("warning" if fault else "ok", "sandbox", notice)


def _without_repeats(findings: Sequence[Finding]) -> list[Finding]:
    """Several checks may read one broken file. The first to report it is kept."""
    kept: list[Finding] = []
    for finding in findings:
        error = finding.notice.fields.get("error") if finding.topic == "files" else None
        is_told = error and any(error in each.notice.fields.get("error", "") for each in kept)
        if not is_told and finding not in kept:
            kept.append(finding)
    return kept


def _error_of(load: Callable[[], object]) -> str | None:
    try:
        load()
    except (AmaError, OSError) as error:
        return str(error)
    return None


def _faults(topic: Topic, load: Callable[[], object]) -> list[Finding]:
    return [_failed(topic, error)] if (error := _error_of(load)) else []


def _failed(topic: Topic, error: str) -> Finding:
    return Finding("error", topic, Notice("check_failed", {"error": error}))


@value
class Diagnose:
    """Checks a set-up whose files have loaded. It runs no key command and sends nothing billed."""

    settings: Settings
    resolve_model: ResolveModel
    list_providers: ListProviders
    choose_default_model: Callable[[], Awaitable[Choice]]
    check_route: Callable[[str], None]
    corrections: Corrections
    clock: Clock
    price_age: PriceAge

    async def __call__(self) -> list[Finding]:
        findings = [found for each in self.list_providers() for found in self._provider(each)]
        try:
            choice = await self.choose_default_model()
        except AmaError as error:
            findings.append(_failed("model", error.message))
        else:
            chosen = Notice("default_model", {"model": choice.model.ref, "reason": choice.reason})
            findings += (Finding("ok", "model", chosen), *self._default_model(choice.model))
        for reference in self.settings.fallback_models:
            try:
                findings += self._missing_key(self.resolve_model(reference), "fallback")
            except AmaError as error:
                findings.append(_failed("fallback", error.message))
        if days := self.price_age.stale_days():
            findings.append(Finding("warning", "prices", Notice("prices_stale", {"days": days})))
        if learnt := list(self._learnt()):
            findings += (Finding("ok", "learnt", each) for each in (*learnt, Notice("can_forget")))
        return findings

    def _provider(self, listed: ListedProvider) -> Iterator[Finding]:
        provider, keys = listed.provider, listed.keys
        channel = next((name for name in keys if keys[name].present), provider.default_channel.name)
        url, origin = provider.channels[channel].shown_url, provider.url_origin
        where = url if origin == "built-in" else Notice("url_from", {"url": url, "origin": origin})
        about = {"provider": provider.id, "where": where}
        if keys[channel].present or not provider.requires_key:
            key = keys[channel].description
            yield Finding("ok", "provider", Notice("provider_ready", {**about, "key": key}))
        else:
            fields = {**about, "advice": self._key_advice(provider, channel)}
            yield Finding("warning", "provider", Notice("provider_keyless", fields))
        for source in {key.description for key in keys.values() if not is_header_value(key.secret)}:
            yield Finding("error", "provider", Notice("key_invalid", {**about, "source": source}))
        yield from (Finding("warning", "provider", each) for each in self._unused(provider))

    def _unused(self, provider: Provider) -> Iterator[Notice]:
        """The provider's settings that have no effect."""
        registry, about = self.resolve_model.registry, {"provider": provider.id}
        if provider.has_unused_url:
            yield Notice("url_unused", about)
        for model_id in provider.overrides:
            if not registry.accepts(provider, model_id):
                yield Notice("override_unused", {**about, "model": model_id})
        for model_id, facts in {**provider.models, **provider.overrides}.items():
            if (pointer := facts.models_dev) and not registry.match(model_id, pointer):
                yield Notice("models_dev_unknown", {**about, "model": model_id, "pointer": pointer})

    def _default_model(self, model: Model) -> Iterator[Finding]:
        yield from self._missing_key(model, "model")
        try:
            if model.api != "fake":
                self.check_route(model.base_url)
        except AmaError as error:
            yield _failed("network", error.message)
        yield from (Finding("warning", "model", doubt) for doubt in self._doubts(model))

    def _doubts(self, model: Model) -> Iterator[Notice]:
        provider = self.resolve_model.provider(model.provider)
        about = {"provider": provider.id}
        if model.id in provider.models and model.origins["context_window"] == "models.dev":
            match = self.resolve_model.registry.match(model.id)
            facts = provider.overrides.get(model.id, NO_FACTS).over(provider.models[model.id])
            if match and match.disputed and facts.models_dev is None:
                yield Notice("limits_disputed", about)
        if model.status == "deprecated":
            yield Notice("model_deprecated")
        if not model.calls_tools:
            yield Notice("model_lacks_tools")
        if model.context_window is None and not model.compat.supports_ollama_api:
            yield Notice("window_unknown", about)
        if model.has_only_sibling_data:
            yield Notice("model_too_new")
        if not (model.prices or model.sibling or model.subscription) and provider.requires_key:
            yield Notice("price_unknown", about)
        if provider.relay and provider.requires_key and not self.settings.default_model:
            yield Notice("relay_may_lack_model")

    def _missing_key(self, model: Model, topic: Topic) -> Iterator[Finding]:
        provider = self.resolve_model.provider(model.provider)
        key = self.resolve_model.keys.source(provider, model.channel)
        if provider.requires_key and not key.present:
            fields = {"model": model.ref, "advice": self._key_advice(provider, model.channel)}
            yield Finding("error", topic, Notice("key_missing", fields))

    def _key_advice(self, provider: Provider, channel_name: str | None) -> str:
        channel = provider.channel(channel_name)
        return how_to_give_key(provider, channel, self.resolve_model.keys.offers(provider, channel))

    def _learnt(self) -> Iterator[Notice]:
        """What ama has learnt from servers' refusals."""
        for each in self.corrections.current():
            remedy, time = each.remedy, each.expires_at - self.clock.now()
            about = {"model": each.model_id, "url": each.url, "time": time}
            if remedy.kind == OMIT:
                yield Notice("learnt_field", {**about, "subject": remedy.subject})
            elif remedy.kind == LEVEL:
                yield Notice("learnt_level", {**about, "subject": remedy.subject})
            elif remedy.kind in (LIMIT, SWITCH):
                yield Notice("learnt_setting", {**about, "setting": remedy.as_setting})
