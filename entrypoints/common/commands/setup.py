"""`/permission`, `/approve`, `/permissions`, `/tools`, `/hooks` and `/reload`."""

from collections.abc import Iterable

from ama.common.commands.app import App, ask_about_plan, one_of
from ama.domain.errors import UsageError
from ama.domain.settings import PermissionMode
from ama.domain.units import counted

MODES: dict[PermissionMode, str] = {
    "plan": "only reads",
    "allowlist": "reads and what rules allow; never asks",
    "default": "asks to write or run",
    "auto-edit": "writes freely, asks to run",
    "auto": "writes freely, runs commands in a sandbox",
    "full-auto": "asks only about dangerous commands",
}


def modes(app: App, typed: str) -> Iterable[str]:
    return MODES


async def permission(app: App, typed: str) -> None:
    current = app.session.state().preferences.permission_mode
    if asked := await one_of(app.ui, "Permission mode", MODES, typed, current):
        app.session.set_permission_mode(asked)
        mode = app.session.state().preferences.permission_mode
        app.printer.notice(f"The mode is {mode}: {MODES[mode]}.")


async def approve(app: App, typed: str) -> None:
    if app.session.proposed_plan() is None:
        raise UsageError("There is no plan. Choose /permission plan, and say what you want done.")
    asking = one_of(app.ui, "", MODES, typed, "plan") if typed else ask_about_plan(app.ui)
    if mode := await asking:
        await app.carry_out_plan(mode)


async def permissions(app: App, _: str) -> None:
    policy = app.session.state().policy
    built_in = ["changes in .git, and anything in .ssh"] if policy.builtin_deny else []
    app.printer.table(
        [
            ("Mode", f"{policy.mode}: {MODES[policy.mode]}"),
            ("Allow", "\n".join(policy.allow) or "no rules"),
            ("Deny", "\n".join((*policy.deny, *built_in)) or "no rules"),
        ]
    )


async def tools(app: App, _: str) -> None:
    app.printer.table(
        (tool.spec.name, tool.spec.description.partition(". ")[0] if tool.is_active else "(off)")
        for tool in app.session.state().tools
    )


async def hooks(app: App, _: str) -> None:
    if loaded := app.session.state().resources.hooks:
        app.printer.table(
            (f"{hook.event} {hook.matcher or ''}".strip(), f"{hook.command}  ({hook.source})")
            for hook in loaded
        )
    else:
        app.printer.notice(f"No hooks are loaded. See {app.services.config_dir}/hooks.json.")


async def reload(app: App, _: str) -> None:
    app.session.reload()
    resources = app.session.state().resources
    kinds = {"hook": resources.hooks, "skill": resources.skills, "prompt": resources.templates}
    app.printer.notice(f"Loaded {', '.join(counted(len(all_), k) for k, all_ in kinds.items())}.")
