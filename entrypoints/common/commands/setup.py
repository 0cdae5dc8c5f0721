"""`/permission`, `/approve`, `/permissions`, `/tools`, `/hooks` and `/reload`."""

from collections.abc import Iterable

from ama.common.commands.app import App, ask_about_plan, one_of
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase, plural, with_commas
from ama.domain.settings import PermissionMode

MODES: dict[PermissionMode, str] = {
    "plan": phrase("only reads"),
    "allowlist": phrase("reads and what rules allow; never asks"),
    "default": phrase("asks to write or run"),
    "auto-edit": phrase("writes freely, asks to run"),
    "auto": phrase("writes freely, runs commands in a sandbox"),
    "full-auto": phrase("asks only about dangerous commands"),
}
# A tool's own description is written for the model, and stays English.
_TOOLS = {
    "read": phrase("Read a text file, or view an image"),
    "write": phrase("Create or replace a file"),
    "edit": phrase("Replace text in a file"),
    "apply_patch": phrase("Change several files, all or none"),
    "bash": phrase("Run a command"),
    "grep": phrase("Search the text of files"),
    "glob": phrase("Find files by name"),
    "ls": phrase("List a folder"),
    "task": phrase("Start a sub-task with a fresh context"),
    "mcp": phrase("Find and call the tools of MCP servers"),
    "codemode": phrase("Run a script that calls other tools"),
}


def modes(app: App, typed: str) -> Iterable[str]:
    return MODES


async def permission(app: App, typed: str) -> None:
    current = app.session.state().preferences.permission_mode
    if asked := await one_of(app.ui, phrase("Permission mode"), MODES, typed, current):
        app.session.set_permission_mode(asked)
        mode = app.session.state().preferences.permission_mode
        app.printer.notice(phrase("The mode is {mode}: {meaning}.", mode=mode, meaning=MODES[mode]))


async def approve(app: App, typed: str) -> None:
    if app.session.proposed_plan() is None:
        raise UsageError(
            phrase("There is no plan. Choose /permission plan, and say what you want done.")
        )
    asking = one_of(app.ui, "", MODES, typed, "plan") if typed else ask_about_plan(app.ui)
    if mode := await asking:
        await app.carry_out_plan(mode)


async def permissions(app: App, _: str) -> None:
    policy = app.session.state().policy
    built_in = [phrase("changes in .git, and anything in .ssh")] if policy.builtin_deny else []
    app.printer.table(
        [
            (phrase("Mode"), joined((policy.mode, MODES[policy.mode]), ": ")),
            (phrase("Allow"), "\n".join(policy.allow) or phrase("no rules")),
            (phrase("Deny"), joined((*policy.deny, *built_in), "\n") or phrase("no rules")),
        ]
    )


async def tools(app: App, _: str) -> None:
    rows = []
    for tool in app.session.state().tools:
        about = _TOOLS.get(tool.spec.name) or tool.spec.description.partition(". ")[0]
        rows.append((tool.spec.name, about if tool.is_active else phrase("(off)")))
    app.printer.table(rows)


async def hooks(app: App, _: str) -> None:
    if loaded := app.session.state().resources.hooks:
        app.printer.table(
            (f"{hook.event} {hook.matcher or ''}".strip(), f"{hook.command}  ({hook.source})")
            for hook in loaded
        )
    else:
        path = app.services.config_dir / "hooks.json"
        app.printer.notice(phrase("No hooks are loaded. See {path}.", path=path))


async def reload(app: App, _: str) -> None:
    app.session.reload()
    resources = app.session.state().resources
    counts = (
        plural("{count:,} hook", "{count:,} hooks", len(resources.hooks)),
        plural("{count:,} skill", "{count:,} skills", len(resources.skills)),
        plural("{count:,} prompt template", "{count:,} prompt templates", len(resources.templates)),
    )
    app.printer.notice(phrase("Loaded {counts}.", counts=with_commas(counts)))
