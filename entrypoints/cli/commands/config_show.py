import json
from collections.abc import Iterator
from typing import Any

from ama.cli.options import AsJson, ProfileFile
from ama.cli.output import say, say_json, say_table
from ama.cli.wiring import run_online, wired
from ama.domain.errors import ModelError


def show(
    profile: ProfileFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the settings in effect, the providers and the default model, with their sources."""

    from ama.cli.model_views import model_json, provider_json, say_origins, say_providers
    from ama.container.models import ModelsWiring

    wiring = wired(ModelsWiring, profile=profile)
    # Providers have a section of their own, which leaves out whatever may be secret.
    settings = {name: each for name, each in wiring.loaded_config().items() if name != "providers"}
    providers = wiring.list_providers()()
    try:
        choice = run_online(wiring, wiring.choose_default_model()())
        model, reason = choice.model, choice.reason
    except ModelError as error:
        model, reason = None, error.message

    if as_json:
        say_json(
            {
                "settings": {name: setting._asdict() for name, setting in settings.items()},
                "providers": [provider_json(listed) for listed in providers],
                "model": model and model_json(model),
                "modelReason": reason,
            }
        )
        return
    rows = (
        (path, json.dumps(value, ensure_ascii=False), setting.source)
        for name, setting in settings.items()
        for path, value in _leaves(name, setting.value)
    )
    say_table(("SETTING", "VALUE", "SECTION FROM"), rows)
    if providers:
        say("\nProviders")
        say_providers(providers)
    say(f"\nModel: {model.ref}: {reason}" if model else f"\nModel: none. {reason}")
    if model:
        say_origins(model)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(f"{path}.{name}", inner)
    else:
        yield path, value
