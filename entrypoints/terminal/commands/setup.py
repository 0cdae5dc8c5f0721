"""What the session may do, and what it has loaded."""

from collections.abc import Iterable
from typing import get_args

from ama.domain.settings import PermissionMode, RequestedMode
from ama.domain.units import counted
from ama.terminal.commands.choosing import one_of
from ama.terminal.conversation import Conversation

_MODES: dict[PermissionMode, str] = {
    "plan": "only reads",
    "allowlist": "reads and what rules allow; never asks",
    "default": "asks to write or run",
    "auto-edit": "writes freely, asks to run",
    "full-auto": "asks only about dangerous commands",
}


def modes(talk: Conversation, typed: str) -> Iterable[str]:
    return _MODES


async def permission(talk: Conversation, typed: str) -> None:
    current = talk.session.state().preferences.permission_mode
    choices = dict.fromkeys(get_args(RequestedMode), "") if typed else _MODES
    if asked := await one_of(talk.face, "Permission mode", choices, typed, current):
        talk.session.set_permission_mode(asked)
        mode = talk.session.state().preferences.permission_mode
        talk.page.notice(f"The mode is {mode}: {_MODES[mode]}.")


async def permissions(talk: Conversation, _: str) -> None:
    policy = talk.session.state().policy
    built_in = ["changes in .git, and anything in .ssh"] if policy.builtin_deny else []
    talk.page.table(
        [
            ("Mode", f"{policy.mode}: {_MODES[policy.mode]}"),
            ("Allow", "\n".join(policy.allow) or "no rules"),
            ("Deny", "\n".join((*policy.deny, *built_in)) or "no rules"),
        ]
    )


async def tools(talk: Conversation, _: str) -> None:
    talk.page.table(
        (tool.spec.name, tool.spec.description.partition(". ")[0] if tool.is_active else "(off)")
        for tool in talk.session.state().tools
    )


async def hooks(talk: Conversation, _: str) -> None:
    if loaded := talk.session.state().resources.hooks:
        talk.page.table(
            (f"{hook.event} {hook.matcher or ''}".strip(), f"{hook.command}  ({hook.source})")
            for hook in loaded
        )
    else:
        talk.page.notice(f"No hooks are loaded. See {talk.services.config_dir}/hooks.json.")


async def reload(talk: Conversation, _: str) -> None:
    talk.load_keymap()
    talk.session.reload()
    resources = talk.session.state().resources
    kinds = {"hook": resources.hooks, "skill": resources.skills, "prompt": resources.templates}
    talk.page.notice(f"Loaded {', '.join(counted(len(all_), k) for k, all_ in kinds.items())}.")


async def statusline(talk: Conversation, _: str) -> None:
    talk.shows_status = not talk.shows_status
    talk.page.notice(f"The status bar is {'on' if talk.shows_status else 'off'}.")
