import json

from ama.cli.options import AsJson, ProfileFile
from ama.cli.output import say, say_json, say_table
from ama.cli.startup import open_container, run_online
from ama.domain.errors import ModelError


def show(
    profile: ProfileFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the settings in effect, the providers and the default model, with their sources."""

    from ama.cli.views.models import model_json, provider_json, say_origins, say_providers

    container = open_container(profile=profile)
    # Providers have a section of their own, which leaves out whatever may be secret.
    settings = {
        name: each for name, each in container.setup.loaded_config().items() if name != "providers"
    }
    providers = container.setup.list_providers()()
    try:
        choice = run_online(container, container.models.choose_default_model()())
        model, reason = choice.model, choice.reason
    except ModelError as error:
        model, reason = None, error.message

    if as_json:
        say_json(
            {
                "settings": {
                    name: {
                        "value": each.value,
                        "source": each.source,
                        "sources": {path: source for path, (_, source) in each.leaves.items()},
                    }
                    for name, each in settings.items()
                },
                "providers": [provider_json(listed) for listed in providers],
                "model": model and model_json(model),
                "modelReason": reason,
            }
        )
        return
    rows = (
        (path, json.dumps(value, ensure_ascii=False), source)
        for setting in settings.values()
        for path, (value, source) in setting.leaves.items()
    )
    say_table(("SETTING", "VALUE", "FROM"), rows)
    if providers:
        say("\nProviders")
        say_providers(providers)
    say(f"\nModel: {model.ref}: {reason}" if model else f"\nModel: none. {reason}")
    if model:
        say_origins(model)
