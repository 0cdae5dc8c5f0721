"""What the model is told when a command's failure looks like the sandbox's doing."""

import re

_RETRY = "If it must, call again with outsideSandbox: true, which asks the user."
_NOT_STARTED = r"\A(bwrap|nsenter|landlock|sandbox-exec): "
_FILES = (
    r"read-only file system|EROFS|resource busy|EBUSY|permission denied|EACCES|EPERM"
    r"|operation not permitted|can only add regular files"
)
_NETWORK = (
    r"could not resolve|name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|dns error"
    r"|network is unreachable|ENETUNREACH|connection refused|ECONNREFUSED|(failed to|cannot|"
    r"couldn't|could not|unable to) connect|no matching distribution"
)


def explain_failure(output: str, *, network: bool) -> str:
    """Empty if nothing in the output points to the sandbox."""
    if re.search(_NOT_STARTED, output):
        return f"[The sandbox could not start, so the command did not run. {_RETRY}]"
    if not network and re.search(_NETWORK, output, re.IGNORECASE):
        return f"[The sandbox may be the cause: it reaches only servers started in it. {_RETRY}]"
    if re.search(_FILES, output, re.IGNORECASE):
        return (
            "[The sandbox may be the cause: it writes only the working folder and $TMPDIR, not "
            f"git's or an agent's config, and it hides secret files and sockets. {_RETRY}]"
        )
    return ""
