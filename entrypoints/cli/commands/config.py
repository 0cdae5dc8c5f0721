"""`ama init` and `ama config`."""

import json
import os
from typing import Annotated

import typer

from ama.cli.options import AsJson, ProfileFile
from ama.cli.output import note, say, say_json, say_table, yes_no
from ama.cli.startup import open_container, run_online
from ama.domain.errors import ModelError
from ama.domain.phrase import joined, phrase, translatable

_NEXT_STEPS = phrase(
    "\nNext:\n  ama auth set PROVIDER                store a vendor's key\n  ama "
    "providers add ID --base-url URL  connect a relay\n  ama "
    "doctor                           check the set-up"
)


def init(
    force: Annotated[
        bool, typer.Option("--force", help="Changes nothing: config.json is never replaced.")
    ] = False,
) -> None:
    """Create the config folder, a minimal config.json, and its schema for editors."""

    for file, outcome in open_container().setup.create_config_folder().items():
        say(joined((str(file), outcome), ": "))
    say(_NEXT_STEPS)


def path(profile: ProfileFile = None, as_json: AsJson = False) -> None:
    """Print ama's folders and files, and whether each exists."""

    paths = open_container(profile=profile).config.paths()
    places = {
        "configDir": paths.config_dir,
        "config": paths.config_file,
        "schema": paths.schema_file,
        "auth": paths.auth_files[0],
        **{
            name: paths.config_dir / f"{name}.json"
            for name in ("hooks", "trust", "permissions", "keybindings")
        },
        "mcp": paths.mcp_file,
        **{name: paths.config_dir / name for name in ("skills", "prompts")},
        "dataDir": paths.data_dir,
        "sessions": paths.sessions_dir,
        "modelsDev": paths.data_dir / "models-dev.json",
        "projectConfig": paths.project_config_file,
        "projectMcp": paths.project_mcp_file,
    }
    found = [(name, str(place), os.path.exists(place)) for name, place in places.items()]
    if as_json:
        say_json({name: {"path": place, "exists": exists} for name, place, exists in found})
    else:
        rows = ((name, yes_no(exists), place) for name, place, exists in found)
        say_table(translatable(("WHAT", "EXISTS", "PATH")), rows)


def edit() -> None:
    """Open config.json in $VISUAL or $EDITOR, then check it."""

    container = open_container()
    file = container.config.paths().config_file
    if not file.exists():
        container.setup.create_config_folder()
    if container.setup.open_in_editor(file):
        container.config.settings()
    else:
        note(
            phrase("Neither VISUAL nor EDITOR names an installed editor. Open this file yourself:")
        )
        say(str(file))


def show(profile: ProfileFile = None, as_json: AsJson = False) -> None:
    """Show the settings in effect, the providers and the default model, with their sources."""

    from ama.cli.views.model_choice import REASONS
    from ama.cli.views.models import model_json, provider_json, say_origins, say_providers
    from ama.common.presenter import word

    container = open_container(profile=profile)
    # Providers have a section of their own, which leaves out whatever may be secret.
    settings = {
        name: each for name, each in container.setup.loaded_config().items() if name != "providers"
    }
    providers = container.setup.list_providers()()
    try:
        choice = run_online(container, container.models.choose_default_model()())
        model, reason, code = choice.model, word(choice.reason, REASONS), choice.reason.code
    except ModelError as error:
        model, reason, code = None, error.message, error.code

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
                "modelReasonCode": code,
            }
        )
        return
    rows = (
        (path, json.dumps(value, ensure_ascii=False), source)
        for setting in settings.values()
        for path, (value, source) in setting.leaves.items()
    )
    say_table(translatable(("SETTING", "VALUE", "FROM")), rows)
    if providers:
        say(phrase("\nProviders"))
        say_providers(providers)
    say(
        phrase("\nModel: {model}: {reason}", model=model.ref, reason=reason)
        if model
        else phrase("\nModel: none. {reason}", reason=reason)
    )
    if model:
        say_origins(model)
