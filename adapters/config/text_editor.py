"""Opening a file in the user's own editor."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ama.domain.errors import AmaError, ConfigError
from ama.domain.phrase import phrase


def _editor_command(environ: Mapping[str, str]) -> list[str] | None:
    for variable in ("VISUAL", "EDITOR"):
        try:
            words = shlex.split(environ.get(variable, ""), posix=os.name != "nt")
        except ValueError as error:
            raise ConfigError(
                phrase(
                    "{variable} is not a command: {error}. Mend its quotes.",
                    variable=variable,
                    error=error,
                )
            ) from None
        if words and (program := shutil.which(words[0].strip('"'), path=environ.get("PATH"))):
            return [program, *words[1:]]
    return None


def open_in_editor(path: Path, environ: Mapping[str, str]) -> bool:
    """Wait until the editor ends. False if there is none."""
    command = _editor_command(environ)
    if command is None:
        return False
    if status := subprocess.run([*command, path], env=environ, check=False).returncode:
        raise AmaError(
            phrase(
                "{editor} ended with status {status}. Check that {path} was saved.",
                editor=command[0],
                status=status,
                path=path,
            ),
            code="editor_failed",
        )
    return True
