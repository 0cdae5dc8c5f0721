"""Words for a person about why a tool call needs approval or was denied."""

from ama.domain.permissions.action import Cause, Verdict
from ama.domain.phrase import joined, phrase, translatable
from ama.domain.text import printable

_MAX_TARGET_CHARS = 200
_NAME_THE_PATH = translatable("To allow it, name the path in an --allow rule.")
# Each cause: what it is, and how to allow such a call without being asked.
_WORDS: dict[Cause, tuple[str, str]] = translatable(
    {
        "deny_rule": ("The rule {subject} forbids it.", ""),
        "ask_rule": ("The rule {subject} asks about it.", ""),
        "builtin_rule": ("The built-in rule {subject} forbids it.", "See permission.builtinDeny."),
        "key_file": ("That file holds ama's keys.", ""),
        "plan_mode": ("Plan mode only reads.", "Choose another --permission-mode."),
        "writes": ("It makes a change.", "Use --allow, or --permission-mode auto-edit."),
        "executes": ("It runs a program.", "Use --allow, or --permission-mode auto."),
        "other_tool": ("ama cannot tell what this tool does.", "Use --allow."),
        "secret_file": ("A file of this name usually holds secrets.", _NAME_THE_PATH),
        "reads_outside": ("It reads outside the working folder.", _NAME_THE_PATH),
        "writes_outside": ("It writes outside the working folder.", _NAME_THE_PATH),
        "own_folder": ("It writes into ama's own folders.", _NAME_THE_PATH),
        "protected_file": ("It changes the configuration of git or of an agent.", _NAME_THE_PATH),
        "outside_sandbox": (
            "It runs outside the sandbox, and can do whatever you can.",
            "To widen the sandbox, set sandbox.writable or sandbox.network.",
        ),
        "unparsed": ("ama cannot tell what this command runs.", ""),
        "hidden_program": ("The command hides what it runs from your deny rules.", ""),
        "prints_guarded": (
            "It could print {subject}, which is secret, denied or outside.",
            "Use --allow.",
        ),
        "prints_denied": ("It could print {subject}, which a rule forbids reading.", ""),
        "git_setup": ("This repository's {subject} could make git run a program.", "Use --allow."),
        "hook": ("{subject}", ""),
        "redirected": ("You asked for this instead: {subject}", ""),
        "declined": ("You declined it.", ""),
        "timed_out": ("Nobody approved it in time.", ""),
        "other_user": ("{subject} runs as another user.", ""),
        "disk": ("{subject} can overwrite a disk.", ""),
        "shutdown": ("{subject} stops the machine.", ""),
        "kills_processes": ("{subject} ends all your processes.", ""),
        "fork_bomb": ("It looks like a fork bomb.", ""),
        "sweep": ("{subject} reaches a whole system, home, working or .git folder.", ""),
        "uncommitted_work": ("{subject} discards uncommitted work.", ""),
        "remote_history": ("{subject} overwrites or deletes history on the remote.", ""),
        "downloaded_code": ("{subject} runs code straight from the network.", ""),
        "shared_cache": (
            "The file is hard-linked to a package cache: other projects change too.",
            "",
        ),
        "unchosen_model": (
            "Your files would go to {subject}.",
            "To allow that, list it in task.models.",
        ),
    }
)


def why(verdict: Verdict) -> str:
    reason = phrase(_WORDS[verdict.cause][0], subject=verdict.subject)
    return reason or phrase("A hook objects to it.")


def why_denied(verdict: Verdict) -> str:
    """The cause, and the next step if there is one."""
    step = phrase(_WORDS[verdict.cause][1])
    if verdict.dangerous and not step:
        step = phrase("Such a call always needs a person's approval.")
    return joined((why(verdict), step))


def denial_line(tool: str, target: str, verdict: Verdict) -> str:
    """One line on a denied call, which names its command or file."""
    target = printable(" ".join(target.split()))
    if len(target) > _MAX_TARGET_CHARS:
        target = f"{target[:_MAX_TARGET_CHARS]}…"
    return phrase(
        "{tool} was denied: `{target}`. {why}" if target else "{tool} was denied. {why}",
        tool=tool,
        target=target,
        why=why_denied(verdict),
    )
