"""`ama [options] [prompt]`: the flags that the conversational faces share."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from ama.cli.options import complete_model
from ama.cli.table import refuse_mistyped_command
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase
from ama.domain.version import VERSION

if TYPE_CHECKING:
    from ama.application.session.options import SessionTarget

# These repeat the domain's, which `--help` and `--version` would otherwise have to load.
Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
Mode = Literal["plan", "allowlist", "default", "auto-edit", "auto", "full-auto"]
Texts = list[str] | None
PICK = "?"
"""Stands in for the id that `-r` was not given."""


def _flag(*names: str, about: str, **more: Any) -> Any:
    return Option(*names, help=about, show_default=False, **more)


def converse(
    prompt: Annotated[Texts, Argument(help="What to do.", metavar="[PROMPT]", show_default=False)] = None,
    print_: Annotated[bool, _flag("-p", "--print", about="Run the prompt, print the answer, exit.")] = False,
    output_format: Annotated[Literal["text", "json", "stream-json"], _flag(about="What -p prints.")] = "text",
    image: Annotated[Texts, _flag(about="Attach an image.", metavar="FILE")] = None,
    no_stdin: Annotated[bool, _flag("--no-stdin", about="Do not read piped input.")] = False,
    max_turns: Annotated[int | None, _flag(about="Stop a prompt after N replies.", metavar="N")] = None,
    max_cost: Annotated[float | None, _flag(about="Stop once this much is spent.", metavar="USD")] = None,
    mode: Annotated[Literal["rpc", "acp"] | None, _flag(about="Serve a program (rpc) or an editor (acp) on stdin and stdout.")] = None,
    set_up: Annotated[bool, _flag("--set-up", about="Only offer the first run's set-up. An editor passes this.", hidden=True)] = False,
    no_tui: Annotated[bool, _flag("--no-tui", about="Use the plain line interface.")] = False,
    model: Annotated[str | None, _flag(about="provider/model[@channel]", metavar="REF", autocompletion=complete_model)] = None,
    provider: Annotated[str | None, _flag(about="The provider of --model.", metavar="ID")] = None,
    api_key: Annotated[str | None, _flag(about="The key for --model's provider.", metavar="KEY")] = None,
    thinking: Annotated[Thinking | None, _flag(about="How much the model thinks.")] = None,
    service_tier: Annotated[Literal["standard", "flex"] | None, _flag(about="flex is slower, at half price.")] = None,
    continue_: Annotated[bool, _flag("-c", "--continue", about="Resume this folder's latest session.")] = False,
    resume: Annotated[str | None, _flag("-r", "--resume", about="Resume a session, or pick one.", metavar="[ID]")] = None,
    session_id: Annotated[str | None, _flag(about="Resume or create this session.", metavar="ID")] = None,
    fork: Annotated[str | None, _flag(about="Go on from a copy of a session.", metavar="ID")] = None,
    session_dir: Annotated[str | None, _flag(about="Where sessions are kept.", metavar="DIR")] = None,
    no_session: Annotated[bool, _flag("--no-session", about="Save nothing.")] = False,
    permission_mode: Annotated[Mode | None, _flag(about="What may run without asking.")] = None,
    allow: Annotated[Texts, _flag(about="Allow, such as 'bash(make *)'.", metavar="RULE")] = None,
    deny: Annotated[Texts, _flag(about="Deny, such as 'read(secrets/**)'.", metavar="RULE")] = None,
    trust: Annotated[bool | None, _flag("--trust/--no-trust", about="Load the project's hooks, skills and prompts.")] = None,
    tools: Annotated[str | None, _flag(about="Offer only these tools.", metavar="A,B")] = None,
    exclude_tools: Annotated[str | None, _flag(about="Withhold these tools.", metavar="A,B")] = None,
    tools_preset: Annotated[Literal["default", "minimal"] | None, _flag(about="The set of tools.")] = None,
    codemode: Annotated[Literal["on", "off"] | None, _flag(about="Let the model call tools from a script.")] = None,
    system_prompt: Annotated[str | None, _flag(about="Your own system prompt.", metavar="TEXT|@FILE")] = None,
    system_prompt_mode: Annotated[Literal["append", "replace"], _flag(about="Add it to ama's, or replace that.")] = "append",
    instructions: Annotated[Texts, _flag(about="Add a file of instructions.", metavar="FILE")] = None,
    skill_dir: Annotated[Texts, _flag(about="Add a folder of skills.", metavar="DIR")] = None,
    profile: Annotated[str | None, _flag(about="A host's profile.", metavar="FILE")] = None,
    host: Annotated[str | None, _flag(about="A host module with create(api).", metavar="FILE")] = None,
    auth_file: Annotated[str | None, _flag(about="Look for keys here first.", metavar="FILE")] = None,
    lang: Annotated[Literal["en", "zh"] | None, _flag(about="The language of ama's own words.")] = None,
    version: Annotated[bool, _flag("-v", "--version", about="Print the version.")] = False,
) -> None:  # fmt: skip
    """A coding agent that keeps the prompt cache hot and explains every miss."""
    if version:
        typer.echo(VERSION)
        return
    if prompt and not (print_ or continue_ or resume):
        refuse_mistyped_command(prompt)
    if (provider or api_key) and not model:
        raise UsageError(phrase("--provider and --api-key need --model. Name the model too."))
    if sum(map(bool, (continue_, resume, session_id, fork))) > 1:
        raise UsageError(phrase("Give only one of -c, -r, --session-id and --fork."))
    if print_ and mode:
        raise UsageError(phrase("Give either -p or --mode."))
    if output_format != "text" and not print_:
        raise UsageError(phrase("--output-format needs -p."))
    if (max_turns is not None and max_turns < 1) or (max_cost is not None and not max_cost > 0):
        raise UsageError(phrase("--max-turns and --max-cost must be above 0."))

    from ama.application.session.options import SessionOptions
    from ama.cli.output import warn
    from ama.common.invocation import Invocation
    from ama.container.startup import StartupOptions

    if provider and model and not model.startswith(f"{provider}/"):
        model = f"{provider}/{model}"
    overrides = {
        "permission": _given(mode=permission_mode, allow=allow, deny=deny),
        "request": _given(serviceTier=service_tier),
        "limits": _given(maxTurns=max_turns, maxCostUsd=max_cost),
        "tools": _given(preset=tools_preset),
        "codemode": _given(mode=codemode),
    }
    invocation = Invocation(
        startup=StartupOptions(
            warn=warn,
            profile=profile,
            auth_file=auth_file,
            api_key=api_key,
            model=model,
            session_dir=session_dir,
            host=host,
            trust=trust,
            skill_dirs=tuple(skill_dir or ()),
            overrides=_given(**overrides),
        ),
        options=SessionOptions(
            model=model,
            thinking=thinking,
            tools=None if tools is None else _names(tools),
            exclude_tools=_names(exclude_tools or ""),
            system_prompt=system_prompt,
            system_prompt_mode=system_prompt_mode,
            instructions=tuple(instructions or ()),
            save=not no_session,
            is_one_shot=print_,
        ),
        prompt=" ".join(prompt[:-1] if prompt[-1] == "-" else prompt) if prompt else "",
        image_paths=tuple(image or ()),
        target=_target(continue_, resume, session_id, fork),
        pick=resume == PICK,
    )
    if print_:
        from ama.cli.print_mode import run_print

        raise typer.Exit(run_print(invocation, output_format, read_stdin=not no_stdin))
    if set_up:
        invocation = replace(invocation, only_sets_up=True)
    elif mode == "acp":
        from ama.acp.serve import run_acp

        raise typer.Exit(run_acp(invocation))
    elif mode:
        from ama.rpc.serve import run_rpc

        raise typer.Exit(run_rpc(invocation))
    from ama.cli.first_run import SetupCommands
    from ama.terminal.main import run_terminal

    raise typer.Exit(run_terminal(invocation, SetupCommands(auth_file), plain=no_tui))


def with_resume_id(args: list[str]) -> list[str]:
    """The parser has no option whose value may be left out."""
    for position, arg in enumerate(args):
        if arg == "--":
            break
        following = args[position + 1 : position + 2] or ["-"]
        if arg in ("-r", "--resume") and following[0].startswith("-"):
            return [*args[: position + 1], PICK, *args[position + 1 :]]
    return args


def _target(
    latest: bool, resume: str | None, named: str | None, fork: str | None
) -> "SessionTarget | None":
    from ama.application.session.options import SessionTarget

    if resume:
        return SessionTarget("resume", resume)
    if named:
        return SessionTarget("named", named)
    if fork:
        return SessionTarget("fork", fork)
    return SessionTarget("latest") if latest else None


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
