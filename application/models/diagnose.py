"""The checks of `ama doctor`."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from ama.application.models.listing import ListedProvider, ListProviders
from ama.application.models.refresh_metadata import PriceAge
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
from ama.domain.notice import Notice, Wording
from ama.domain.permissions.rule import require_effective
from ama.domain.phrase import joined, phrase, translatable
from ama.domain.settings import Settings
from ama.domain.units import duration
from ama.domain.value import value

_SETTING = translatable("{model} at {url} is used with {setting}. This expires in {time}.")
_CORRECTIONS = translatable(
    {
        OMIT: "{model} at {url} refuses {subject}, so it is left out. This expires in {time}.",
        LEVEL: "{model} at {url} lacks the thinking level {subject}. This expires in {time}.",
        LIMIT: _SETTING,
        SWITCH: _SETTING,
    }
)


@value
class Finding:
    """The result of one check."""

    level: Literal["ok", "warning", "error"]
    topic: str
    message: str
    """For a fault, also the way to mend it."""


@value
class DiagnoseSetup:
    """Checks that the user's files load and, if they do, the providers and models in them."""

    config_file: Callable[[], Path]
    exists: Callable[[Path], bool]
    load_settings: Callable[[], Settings]
    load_keys: Callable[[], object]
    resource_files: Callable[[], ResourceFiles]
    take_inventory: Callable[[], tuple[list[Notice], list[Notice]]]
    built_in_tools: Collection[str]
    sandbox: Callable[[], Sandbox]
    word: Wording
    diagnose: Callable[[], "Diagnose"]

    async def __call__(self, warnings: Sequence[str]) -> list[Finding]:
        """`warnings` is the list to which the adapters add theirs while the checks run."""
        findings, unread = await self._check(), list[Notice]()
        try:
            loaded, unread = self.take_inventory()
        except (AmaError, OSError) as error:
            if not any(str(error) in finding.message for finding in findings):
                findings.append(Finding("error", phrase("Files"), str(error)))
        else:
            findings += (Finding("ok", phrase("Loaded"), self.word(each)) for each in loaded)
        distinct = dict.fromkeys((*warnings, *map(self.word, unread)))
        return findings + [Finding("warning", phrase("Files"), each) for each in distinct]

    async def _check(self) -> list[Finding]:
        # Both files are read even if the first is broken, so that one run shows every fault.
        if faults := [
            *_faults(
                phrase("Config"), self.load_settings, phrase("`ama config edit` opens the config.")
            ),
            *_faults(
                phrase("Keys"),
                self.load_keys,
                phrase("Mend the file, or move it away and run `ama auth set`."),
            ),
        ]:
            return faults
        path, files = self.config_file(), self.resource_files()
        absent = phrase("{path} does not exist; `ama init` creates it, if you want one", path=path)
        findings = [
            Finding("ok", phrase("Config"), str(path) if self.exists(path) else absent),
            *_faults(phrase("Hooks"), lambda: files.hooks(trusted=False)),
            *_faults(phrase("Skills"), lambda: files.skills(trusted=False)),
            *self._tool_names(),
            self._sandbox_finding(),
        ]
        try:
            return findings + await self.diagnose()()
        except AmaError as error:
            return [*findings, Finding("error", phrase("Config"), error.message)]

    def _tool_names(self) -> list[Finding]:
        settings, topic = self.load_settings(), phrase("Config")
        tools = (*self.built_in_tools, "task")
        rules = (*settings.permission.deny, *settings.permission.ask)
        faults = [f for r in rules for f in _faults(topic, partial(require_effective, r, tools))]
        unknown = _faults(topic, lambda: require_known_in_config(settings.tools, tools))
        # Only a warning: a host module or an MCP server, which doctor does not start, may add it.
        return faults + [replace(each, level="warning") for each in unknown]

    def _sandbox_finding(self) -> Finding:
        with closing(self.sandbox()) as sandbox:
            fault = sandbox.fault()
        notice = Notice("auto_unavailable", {"reason": fault}) if fault else Notice("sandbox_ready")
        return Finding("warning" if fault else "ok", phrase("Sandbox"), self.word(notice))


def _faults(topic: str, load: Callable[[], object], advice: str = "") -> list[Finding]:
    try:
        load()
    except (AmaError, OSError) as error:
        return [Finding("error", topic, joined((str(error), advice)))]
    return []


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
            findings.append(Finding("error", phrase("Model"), error.message))
        else:
            findings.append(
                Finding("ok", phrase("Model"), joined((str(choice.model.ref), choice.reason), ": "))
            )
            findings += self._default_model(choice.model)
        for reference in self.settings.fallback_models:
            try:
                findings += self._missing_key(self.resolve_model(reference), phrase("Fallback"))
            except AmaError as error:
                findings.append(Finding("error", phrase("Fallback"), error.message))
        if days := self.price_age.stale_days():
            message = phrase("They are {days} days old. Run `ama models refresh`.", days=days)
            findings.append(Finding("warning", phrase("Prices"), message))
        findings += [
            Finding("ok", phrase("Learnt"), line)
            for line in _described(self.corrections, self.clock)
        ]
        return findings

    def _provider(self, listed: ListedProvider) -> Iterator[Finding]:
        provider, keys = listed.provider, listed.keys
        channel = next((name for name in keys if keys[name].present), provider.default_channel.name)
        where = provider.channels[channel].shown_url
        if provider.url_origin != "built-in":
            where = phrase("{url} (from {origin})", url=where, origin=provider.url_origin)
        if keys[channel].present or not provider.requires_key:
            yield Finding(
                "ok",
                provider.id,
                phrase(
                    "{where}, key: {description}",
                    where=where,
                    description=keys[channel].description,
                ),
            )
        else:
            advice = self._key_advice(provider, channel)
            yield Finding(
                "warning",
                provider.id,
                phrase("{where} has no key. {advice}", where=where, advice=advice),
            )
        for source in {key.description for key in keys.values() if not is_header_value(key.secret)}:
            message = phrase(
                "The key ({source}) holds a line break or a character outside ASCII.", source=source
            )
            advice = phrase(
                "Copy it again, or run `ama auth set {provider}`.", provider=provider.id
            )
            yield Finding("error", provider.id, joined((message, advice)))
        yield from self._unused_settings(provider)

    def _unused_settings(self, provider: Provider) -> Iterator[Finding]:
        registry, edit = self.resolve_model.registry, phrase("Run `ama config edit`.")
        if provider.has_unused_url:
            message = phrase("baseUrl has no effect beside channels, which have their own.")
            yield Finding("warning", provider.id, joined((message, edit)))
        for model_id in provider.overrides:
            if not registry.accepts(provider, model_id):
                message = phrase(
                    "modelOverrides names '{model}', which is not one of its models.",
                    model=model_id,
                )
                yield Finding("warning", provider.id, joined((message, edit)))
        for model_id, facts in {**provider.models, **provider.overrides}.items():
            if (pointer := facts.models_dev) and not registry.match(model_id, pointer):
                message = phrase(
                    "modelsDev of {model} is '{pointer}', which ama has no data for.",
                    model=model_id,
                    pointer=pointer,
                )
                yield Finding("warning", provider.id, joined((message, edit)))

    def _default_model(self, model: Model) -> Iterator[Finding]:
        yield from self._missing_key(model, phrase("Model"))
        try:
            if model.api != "fake":
                self.check_route(model.base_url)
        except AmaError as error:
            yield Finding("error", phrase("Network"), error.message)
        provider = self.resolve_model.provider(model.provider)
        place = f"providers.{provider.id}.modelOverrides (`ama config edit`)"
        overrides = provider.overrides.get(model.id, NO_FACTS)
        matched = model.id in provider.models and model.origins["context_window"] == "models.dev"
        match = self.resolve_model.registry.match(model.id) if matched else None
        doubts = {
            phrase(
                "Entries on models.dev disagree about its limits. Set modelsDev in {place}.",
                place=place,
            ): (
                match is not None
                and match.disputed
                and overrides.over(provider.models[model.id]).models_dev is None
            ),
            phrase("It is deprecated. Pick another from `ama models list`."): model.status
            == "deprecated",
            phrase(
                "It cannot call tools. Pick another from `ama models list`."
            ): not model.calls_tools,
            phrase(
                "Its window is unknown, so it is not compacted early. Set contextWindow in "
                "{place}.",
                place=place,
            ): (model.context_window is None and not model.compat.supports_ollama_api),
            phrase("It is newer than ama's data, so costs show as $?. Run `ama models refresh`."): (
                model.has_only_sibling_data
            ),
            phrase(
                "Its price is unknown, so costs show as $?. Set cost in {place}.", place=place
            ): (
                not (model.prices or model.sibling or model.subscription) and provider.requires_key
            ),
            phrase(
                "It comes from the vendor's catalog, and the relay may lack it. Set defaultModel."
            ): (provider.relay and provider.requires_key and not self.settings.default_model),
        }
        yield from (
            Finding("warning", phrase("Model"), doubt) for doubt, holds in doubts.items() if holds
        )

    def _missing_key(self, model: Model, topic: str) -> Iterator[Finding]:
        provider = self.resolve_model.provider(model.provider)
        key = self.resolve_model.keys.source(provider, model.channel)
        if provider.requires_key and not key.present:
            advice = self._key_advice(provider, model.channel)
            yield Finding(
                "error",
                topic,
                phrase("There is no key for {model}. {advice}", model=model.ref, advice=advice),
            )

    def _key_advice(self, provider: Provider, channel_name: str | None) -> str:
        channel = provider.channel(channel_name)
        return how_to_give_key(provider, channel, self.resolve_model.keys.offers(provider, channel))


def _described(corrections: Corrections, clock: Clock) -> list[str]:
    """What ama has learnt from servers' refusals."""
    lines = [
        phrase(
            sentence,
            model=each.model_id,
            url=each.url,
            subject=each.remedy.subject,
            setting=each.remedy.as_setting,
            time=duration(each.expires_at - clock.now()),
        )
        for each in corrections.current()
        if (sentence := _CORRECTIONS.get(each.remedy.kind))
    ]
    return [*lines, phrase("`ama doctor --forget` forgets all that was learnt.")] if lines else []
