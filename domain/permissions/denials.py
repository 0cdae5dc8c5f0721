"""What the model is told about a call that did not run. People get their words from a face."""

from ama.domain.permissions.action import Cause, Verdict

_OR_RULE = "needs approval, or an allow rule that names the path."
_TEXTS: dict[Cause, str] = {
    "deny_rule": "The rule {} forbids it.",
    "ask_rule": "The rule {} asks about it.",
    "builtin_rule": "The built-in rule {} forbids it.",
    "key_file": "That file holds ama's keys; no tool may touch it.",
    "plan_mode": "Plan mode only reads. Put this step in your plan.",
    "writes": "{} needs approval, an allow rule or the auto-edit mode.",
    "executes": "{} needs approval, an allow rule or the auto mode.",
    "other_tool": "{} needs approval or an allow rule.",
    "secret_file": f"Reading a file that usually holds secrets {_OR_RULE}",
    "reads_outside": f"Reading outside the working folder {_OR_RULE}",
    "writes_outside": f"Writing outside the working folder {_OR_RULE}",
    "own_folder": f"Writing into ama's own folders {_OR_RULE}",
    "protected_file": f"Changing the configuration of git or of an agent {_OR_RULE}",
    "outside_sandbox": "The command would run outside the sandbox.",
    "unparsed": "The command could not be parsed. Check it, or write it more simply.",
    "hidden_program": "The command hides what it runs from the deny rules. Spell it out.",
    "prints_guarded": "It could print {}, which needs approval. Leave that out.",
    "prints_denied": "It could print {}, which a rule forbids reading. Leave that out.",
    "git_setup": "The repository's {} could make git run a program, so it needs approval.",
    "hook": "{}",
    "redirected": "The user declined it, and says what to do instead: {}",
    "declined": "The user declined it.",
    "timed_out": "Nobody approved it in time.",
    "other_user": "{} runs as another user.",
    "disk": "{} can overwrite a disk.",
    "shutdown": "{} stops the machine.",
    "kills_processes": "{} ends every process.",
    "fork_bomb": "It looks like a fork bomb.",
    "sweep": "{} sweeps a whole system, home, working or .git folder.",
    "uncommitted_work": "{} discards uncommitted work.",
    "remote_history": "{} would overwrite or delete remote history.",
    "downloaded_code": "{} runs code straight from the network.",
    "shared_cache": "The file is hard-linked to a package cache that other projects share.",
    "unchosen_model": "The user has not listed {} in task.models.",
}


def denial_text(verdict: Verdict) -> str:
    """A verdict that is still `ask` here is a question that nobody could be asked."""
    sentences = [_TEXTS[verdict.cause].format(verdict.subject) or "A hook stopped it."]
    if verdict.dangerous:
        sentences.append("That always needs approval.")
    if verdict.decision == "ask":
        sentences.append("Nobody can be asked here.")
    return " ".join(sentences)
