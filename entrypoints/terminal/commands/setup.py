"""What the session may do, and what it has loaded."""

from collections.abc import Iterable

from ama.domain.settings import PermissionMode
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
    current = talk.session.permissions.policy.mode
    if mode := await one_of(talk.face, "Permission mode", _MODES, typed, current):
        talk.session.permissions.set_mode(mode)
        talk.page.notice(f"The mode is {mode}: {_MODES[mode]}.")


async def permissions(talk: Conversation, _: str) -> None:
    policy = talk.session.permissions.policy
    built_in = ["changes in .git, and anything in .ssh"] * policy.builtin_deny
    talk.page.table(
        [
            ("Mode", f"{policy.mode}: {_MODES[policy.mode]}"),
            ("Allow", "\n".join(policy.allow) or "no rules"),
            ("Deny", "\n".join((*policy.deny, *built_in)) or "no rules"),
        ]
    )


async def tools(talk: Conversation, _: str) -> None:
    toolbox = talk.session.toolbox
    talk.page.table(
        (name, tool.spec.description.partition(". ")[0] if name in toolbox.active else "(off)")
        for name, tool in toolbox.known.items()
    )


async def hooks(talk: Conversation, _: str) -> None:
    if loaded := talk.session.resources.hooks:
        talk.page.table(
            (f"{hook.event} {hook.matcher or ''}".strip(), f"{hook.command}  ({hook.source})")
            for hook in loaded
        )
    else:
        talk.page.notice(
            f"No hooks are loaded. See {talk.wiring.config.paths().config_dir}/hooks.json."
        )


async def reload(talk: Conversation, _: str) -> None:
    talk.load_keymap()
    resources = talk.session.resources
    resources.reload()
    kinds = {"hook": resources.hooks, "skill": resources.skills, "prompt": resources.templates}
    talk.page.notice(f"Loaded {', '.join(counted(len(all_), k) for k, all_ in kinds.items())}.")


async def statusline(talk: Conversation, _: str) -> None:
    talk.shows_status = not talk.shows_status
    talk.page.notice(f"The status bar is {'on' if talk.shows_status else 'off'}.")
