"""Finds the command that was asked for, loads only that one, and turns errors into exit codes."""

import os
from importlib import import_module
from itertools import takewhile
from types import MethodType
from typing import Any

import typer

from ama.cli.output import note, prepare_streams
from ama.cli.table import COMMANDS, SUMMARIES
from ama.common import exit_codes
from ama.common.language import choose_language, current_language, tr, use_language
from ama.container.language import language_settings
from ama.domain.errors import AmaError, UsageError, reporting_os_errors
from ama.domain.phrase import phrase

COMPLETE_VARIABLE = "_AMA_COMPLETE"


def _typer(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        **options,
    )


def conversation_app() -> typer.Typer:
    from ama.cli.converse import converse

    listing = "\n".join(f"{name:<12}{tr(summary)}" for name, summary in SUMMARIES.items())
    app = _typer()
    heading = tr("Commands (ama COMMAND --help):")
    app.command(epilog=f"\b\n{heading}\n{listing}")(converse)
    return app


def subcommand_app(paths: list[tuple[str, ...]]) -> typer.Typer:
    app = _typer()
    app.callback()(lambda: None)
    groups: dict[str, typer.Typer] = {}
    for path in paths:
        module, _, function = COMMANDS[path].partition(":")
        if len(path) > 1 and path[0] not in groups:
            groups[path[0]] = _typer(help=SUMMARIES[path[0]], no_args_is_help=True)
            app.add_typer(groups[path[0]], name=path[0])
        command = getattr(import_module(f"ama.cli.commands.{module}"), function)
        groups.get(path[0], app).command(path[-1])(command)
    return app


def _route(args: list[str]) -> tuple[typer.Typer, list[str]]:
    if COMPLETE_VARIABLE in os.environ:
        from typer.completion import completion_init  # type: ignore[attr-defined]

        from ama.cli.converse import converse

        completion_init()
        app = subcommand_app(list(COMMANDS))
        # Without its first parameter, the prompt, which would swallow a command's name.
        app.callback()(MethodType(converse, []))
        return app, args
    named = [path for path in COMMANDS if list(path) == args[: len(path)]]
    paths = named or [path for path in COMMANDS if [path[0]] == args[:1]]
    if paths:
        return subcommand_app(paths), args
    from ama.cli.converse import with_resume_id

    return conversation_app(), with_resume_id(args)


def _choose_language(args: list[str]) -> list[str]:
    """Returns the arguments without `--lang`, which may stand before or after a subcommand."""
    (flag, rest), (profile, _) = _take_option(args, "--lang"), _take_option(args, "--profile")
    use_language(choose_language(os.environ, flag, language_settings(os.environ, profile)))
    if flag not in (None, "en", "zh"):
        raise UsageError(phrase("--lang takes en or zh."))
    return rest


def _take_option(args: list[str], name: str) -> tuple[str | None, list[str]]:
    """The option's value, and the other arguments."""
    for position, arg in enumerate(takewhile(lambda arg: arg != "--", args)):
        before, after = args[:position], args[position + 1 :]
        if arg == name:
            return next(iter(after), ""), before + after[1:]
        if arg.startswith(f"{name}="):
            return arg.partition("=")[2], before + after
    return None, args


def run(args: list[str]) -> int:
    prepare_streams()
    try:
        with reporting_os_errors():
            app, args = _route(_choose_language(args))
            command = typer.main.get_command(app)
            if current_language().language != "en":
                from ama.cli.help import run_translated

                return run_translated(
                    command, args, prog_name="ama", complete_var=COMPLETE_VARIABLE
                )
            command(args, prog_name="ama", complete_var=COMPLETE_VARIABLE)
    except AmaError as error:
        note(str(error))
        return exit_codes.exit_code(error)
    except KeyboardInterrupt:
        return exit_codes.INTERRUPTED
    return exit_codes.OK
