from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from ama.cli.options import AsJson, AuthFile, ProfileFile
from ama.cli.output import say, say_json, say_table, warn
from ama.cli.startup import open_container
from ama.domain.errors import ConfigError, UsageError
from ama.domain.phrase import joined, phrase, translatable, with_commas

if TYPE_CHECKING:
    from ama.application.keys import KeySummary

Name = Annotated[str, typer.Argument(metavar="PROVIDER", help="An id, or provider@channel.")]


def _warn_if_unknown(name: str, profile: str | None) -> None:

    # A fault in config.json is for other commands to report: the key is stored either way.
    with suppress(ConfigError):
        known = open_container(profile=profile, warn=lambda _: None).models.registry().provider_ids
        if (provider := name.partition("@")[0]) not in known:
            warn(
                phrase(
                    "There is no provider '{provider}' yet. Known ones: {known}.",
                    provider=provider,
                    known=with_commas(known),
                )
            )


def set_key(
    name: Name,
    stray: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="< KEY_FILE")] = None,
    auth_file: AuthFile = None,
    profile: ProfileFile = None,
) -> None:
    """Store a key, read from stdin. `!command` stores a command that prints the key."""
    from ama.application.keys import check_entry_name
    from ama.cli.stdin import read_key
    from ama.common.event_loop import run_in_loop

    if stray:  # the parser's own complaint would repeat the key
        raise UsageError(
            phrase("Leave the key off the command line. Type it at the prompt or pipe it in.")
        )
    check_entry_name(name)
    container = open_container(profile=profile, auth_file=auth_file)
    run_in_loop(container.setup.store_key()(name, read_key(name)))
    say(
        phrase(
            "Stored the key for {name} in {file}.",
            name=name,
            file=container.config.paths().auth_files[0],
        )
    )
    _warn_if_unknown(name, profile)


def _summary(key: "KeySummary") -> str:
    parts = (key.kind, key.flavor, key.plan, phrase("needs login") if key.needs_login else None)
    return joined((str(part) for part in parts if part), " · ")


def list_keys(
    auth_file: AuthFile = None, profile: ProfileFile = None, as_json: AsJson = False
) -> None:
    """List the stored keys and logins, without their values."""

    container = open_container(profile=profile, auth_file=auth_file)
    by_file = zip(container.config.paths().auth_files, container.setup.list_keys()(), strict=True)
    rows = [(key, str(file)) for file, keys in by_file for key in keys]
    if as_json:
        say_json(
            [
                {
                    "provider": key.name,
                    "kind": key.kind,
                    "flavor": key.flavor,
                    "plan": key.plan,
                    "needsLogin": key.needs_login,
                    "file": file,
                }
                for key, file in rows
            ]
        )
    elif rows:
        say_table(
            translatable(("PROVIDER", "KIND", "FILE")),
            ((k.name, _summary(k), file) for k, file in rows),
        )
    else:
        say(phrase("No keys are stored. Store one with `ama auth set PROVIDER`."))


def remove_key(name: Name, auth_file: AuthFile = None, profile: ProfileFile = None) -> None:
    """Delete a stored key."""
    from ama.common.event_loop import run_in_loop

    container = open_container(profile=profile, auth_file=auth_file)
    run_in_loop(container.setup.remove_key()(name))
    say(
        phrase(
            "Removed the key for {name} from {file}.",
            name=name,
            file=container.config.paths().auth_files[0],
        )
    )
