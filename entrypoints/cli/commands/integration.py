"""Commands that describe ama to other programs: shell completion and the RPC schema."""

from pathlib import PurePath
from typing import Annotated, Literal, get_args

from typer import Argument, Option

from ama.cli.output import say, say_json
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase

Shell = Literal["bash", "zsh", "fish", "powershell"]


def completion(
    shell: Annotated[
        Shell | None,
        Argument(metavar="[SHELL]", help="bash, zsh, fish or powershell. Default: $SHELL."),
    ] = None,
    install: Annotated[bool, Option("--install", help="Load it in every new shell.")] = False,
) -> None:
    """Print or install completion of commands, flags and models."""
    from typer import completion as typer_completion

    from ama.cli.app import COMPLETE_VARIABLE
    from ama.container.startup import StartupOptions

    name = shell or PurePath(StartupOptions().environ.get("SHELL", "")).stem
    if name not in get_args(Shell):
        raise UsageError(
            phrase("Name your shell: ama completion {shells}.", shells="|".join(get_args(Shell)))
        )
    names = {"prog_name": "ama", "complete_var": COMPLETE_VARIABLE, "shell": name}
    if not install:
        say(typer_completion.get_completion_script(**names))  # type: ignore[attr-defined]
    elif name == "powershell":
        # typer's installer would also lift the user's execution policy.
        raise UsageError(phrase("Install it with: ama completion powershell >> $PROFILE"))
    else:
        try:
            _, path = typer_completion.install(**names)  # type: ignore[attr-defined]
        except UnicodeDecodeError:
            raise UsageError(
                phrase(
                    "~/.{name}rc is in another encoding, so it was left alone. Add this line to "
                    'it: eval "$(ama completion {name})"',
                    name=name,
                )
            ) from None
        say(phrase("Installed in {path}. It works from the next shell on.", path=path))


def rpc_schema() -> None:
    """Print the RPC protocol's JSON Schema: commands, responses and events."""
    from ama.rpc.schema import protocol_schema

    say_json(protocol_schema())
