from typing import TYPE_CHECKING, Annotated

import typer

from ama.cli.options import AsJson, Concurrency, Limit, Probe, ProbeTimeout, Yes, comma_separated
from ama.cli.output import note, say, say_json, say_table
from ama.cli.startup import open_container, run_online
from ama.domain.phrase import phrase, translatable, with_commas
from ama.domain.relays.probing import ProbeLimits

if TYPE_CHECKING:
    from pathlib import Path

    from ama.application.ports.setup import RelayDialogue
    from ama.application.relays.add_provider import Server
    from ama.application.relays.extend_provider import AddOptions, ProviderUpdate

_USUAL = ProbeLimits()

ProviderId = Annotated[str, typer.Argument(metavar="ID", help="The provider's name.")]
ProbeModels = Annotated[str, typer.Option(metavar="ID[,ID]", help="Probe just these models.")]
MaxRequests = Annotated[int, typer.Option(min=1, metavar="N", help="Send at most so many probes.")]
Prefer = Annotated[
    str, typer.Option(metavar="NAME[,NAME]", help="Channel order, such as messages,chat.")
]
IncludeNoTools = Annotated[
    bool, typer.Option("--include-no-tools", help="Also add models that cannot call tools.")
]


def add(
    provider_id: ProviderId,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The server's address, often ending in /v1.")
    ] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=API@URL", help="Use only these channels. Repeatable."),
    ] = None,
    api: Annotated[
        str, typer.Option("--api", metavar="API", help="Only chat, responses, messages or gemini.")
    ] = "auto",
    key_env: Annotated[
        str | None, typer.Option(metavar="VAR", help="The variable with the key. Else: stdin.")
    ] = None,
    probe: Probe = False,
    limit: Limit = _USUAL.models,
    probe_models: ProbeModels = "",
    max_requests: MaxRequests = _USUAL.requests,
    concurrency: Concurrency = _USUAL.concurrency,
    probe_timeout: ProbeTimeout = _USUAL.timeout_ms,
    prefer: Prefer = "",
    include_no_tools: IncludeNoTools = False,
    yes: Yes = False,
) -> None:
    """Connect a relay or local server: find its models and channels, and save them."""
    from ama.application.relays.add_provider import Server
    from ama.cli.relay_dialogue import ConsoleDialogue

    limits = ProbeLimits(
        comma_separated(probe_models), limit, max_requests, concurrency, probe_timeout
    )
    options = _add_options(limits, prefer, probe=probe, include_no_tools=include_no_tools)
    server = Server(provider_id, base_url, channel or (), api, key_env)
    connect(server, options, ConsoleDialogue(yes))


def connect(server: "Server", options: "AddOptions", user: "RelayDialogue") -> None:
    """Add a provider and say what was saved."""
    container = open_container()
    result = run_online(container, container.setup.add_provider()(server, options, user))
    _say_result(server.provider_id, result, container.config.paths().config_file)


def refresh(
    provider_id: ProviderId,
    probe: Probe = False,
    limit: Limit = _USUAL.models,
    probe_models: ProbeModels = "",
    max_requests: MaxRequests = _USUAL.requests,
    concurrency: Concurrency = _USUAL.concurrency,
    probe_timeout: ProbeTimeout = _USUAL.timeout_ms,
    prefer: Prefer = "",
    include_no_tools: IncludeNoTools = False,
    yes: Yes = False,
) -> None:
    """Add the models that a provider has gained. Existing entries stay as they are."""
    from ama.cli.relay_dialogue import ConsoleDialogue

    limits = ProbeLimits(
        comma_separated(probe_models), limit, max_requests, concurrency, probe_timeout
    )
    options = _add_options(limits, prefer, probe=probe, include_no_tools=include_no_tools)
    container = open_container()
    work = container.setup.refresh_provider()(provider_id, options, ConsoleDialogue(yes))
    _say_result(provider_id, run_online(container, work), container.config.paths().config_file)


def list_providers(as_json: AsJson = False) -> None:
    """List the providers that are set up, with their channels and where each key is."""
    from ama.cli.views.models import provider_json

    listing = [provider_json(each) for each in open_container().setup.list_providers()()]
    if as_json:
        say_json(listing)
    elif listing:
        rows = (
            (each["id"], each["models"], c["name"], c["api"], c["baseUrl"], c["key"])
            for each in listing
            for c in each["channels"]
        )
        say_table(
            translatable(("PROVIDER", "MODELS", "CHANNEL", "PROTOCOL", "ADDRESS", "KEY")), rows
        )
    else:
        note(phrase("No provider is set up. Run `ama auth set PROVIDER` or `ama providers add`."))


def channels(provider_id: ProviderId, as_json: AsJson = False) -> None:
    """Show a provider's channels, the default first, and how many models each serves."""

    listing = [
        {"name": c.name, "api": c.api, "baseUrl": c.shown_url, "key": c.key, "models": c.models}
        for c in open_container().setup.list_channels()(provider_id)
    ]
    if as_json:
        say_json(listing)
    else:
        rows = (list(each.values()) for each in listing)
        say_table(translatable(("CHANNEL", "PROTOCOL", "ADDRESS", "KEY", "MODELS")), rows)


def remove(provider_id: ProviderId) -> None:
    """Delete a provider from config.json, and its keys from auth.json."""
    from ama.common.event_loop import run_in_loop

    container = open_container()
    removal = run_in_loop(container.setup.remove_provider()(provider_id))
    if removal.from_config:
        config_file = container.config.paths().config_file
        say(
            phrase(
                "Removed {provider}. The previous config is {file}.bak.",
                provider=provider_id,
                file=config_file,
            )
        )
    if removal.keys:
        say(phrase("Removed the stored key of {names}.", names=with_commas(removal.keys)))
    if removal.default_model:
        say(phrase("Unset defaultModel, which was {model}.", model=removal.default_model))


def _say_result(provider_id: str, result: "ProviderUpdate", config_file: "Path") -> None:
    if result.unlisted:
        say(
            phrase(
                "No longer listed by the server, and kept: {models}",
                models=with_commas(result.unlisted),
            )
        )
    if result.saved is None:
        say(phrase("{provider} has nothing new. Nothing was changed.", provider=provider_id))
        return
    say(phrase("Saved {provider} in {file}.", provider=provider_id, file=config_file))
    if result.saved.key:
        say(phrase("Its key is in auth.json."))
    elif result.saved.keyless:
        say(phrase("It has no key; `ama auth set {provider}` stores one.", provider=provider_id))


def _add_options(
    limits: ProbeLimits, prefer: str, *, probe: bool, include_no_tools: bool
) -> "AddOptions":
    from ama.application.relays.extend_provider import AddOptions

    # Naming models to probe asks for probing.
    probing = limits if probe or limits.only else None
    return AddOptions(probing, comma_separated(prefer), include_no_tools)
