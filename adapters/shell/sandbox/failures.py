"""What the model is told when a command's failure looks like the sandbox's doing."""

import re
import shlex

_RETRY = "If it must, call again with outsideSandbox: true, which asks the user."
_NOT_STARTED = r"\A(bwrap|nsenter|landlock|sandbox-exec): "
# Error codes count only as whole words: ModuleNotFoundError has ENOTFOUND in it.
_FILES = (
    r"read-only file system|resource busy|permission denied|operation not permitted"
    r"|\bE(ROFS|BUSY|ACCES|PERM)\b"
)
_HIDDEN_FROM_GIT = r"(?m)^error: (.+): (can only add regular files|unsupported file type)"
_NETWORK = (
    r"could not resolve|name resolution|name or service not known|dns error|network is unreachable"
    r"|connection refused|(failed to|cannot|couldn't|could not|unable to) connect"
    r"|no matching distribution|\bE(AI_AGAIN|NOTFOUND|NETUNREACH|CONNREFUSED)\b"
)
GIT_LEFT_A_FILE = (
    "[Git did only part of its work, even if it reported success: the sandbox keeps it from "
    "changing hooks, an agent's config, secret files and all that is outside the working "
    "folder. `git status` may now show changes that nobody made, and a commit of those is "
    "refused. Put them right with outsideSandbox: true, which asks the user, and keep the user's "
    "own changes.]"
)


def explain_failure(output: str, *, network: bool) -> str:
    """Empty if nothing in the output points to the sandbox."""
    if re.search(_NOT_STARTED, output):
        return f"[The sandbox could not start, so the command did not run. {_RETRY}]"
    if hidden := re.search(_HIDDEN_FROM_GIT, output):
        without = shlex.quote(f":!/{hidden[1]}")
        return (
            f"[The sandbox hides {hidden[1]}, which may hold secrets, so git cannot read it. Leave "
            f"it out, as in `git add -A -- . {without}`, or use outsideSandbox: true.]"
        )
    if not network and re.search(_NETWORK, output, re.IGNORECASE):
        return f"[The sandbox may be the cause: it reaches only servers started in it. {_RETRY}]"
    if re.search(_FILES, output, re.IGNORECASE):
        return (
            "[The sandbox may be the cause: it writes only the working folder and $TMPDIR, not "
            f"git's or an agent's config, and it hides secret files and sockets. {_RETRY}]"
        )
    return ""
