import os
import shutil
import subprocess
import sys

import pytest


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_flags_and_models_once_installed(ama):
    rc_file = ama.home / ".bashrc"
    rc_file.write_text("# mine\n")
    assert ama("completion", "--install", env={"SHELL": "/bin/bash"}).returncode == 0
    expected = {
        "ses": "sessions",
        "models li": "list",
        "--permission-m": "--permission-mode",
        "-p --model fake/ec": "fake/echo",
        "--thinking hi": "high",
        "models check fake/ec": "fake/echo",
    }
    script = 'source ~/.bashrc; for typed; do COMP_WORDS=(ama $typed); COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _ama_completion ama; echo "${COMPREPLY[*]}"; done'  # noqa: E501
    path = os.pathsep.join((os.path.dirname(sys.executable), ama.env["PATH"]))
    done = subprocess.run(
        ["bash", "-c", script, "bash", *expected],
        env={**ama.env, "PATH": path},
        cwd=ama.cwd,
        capture_output=True,
        text=True,
    )
    assert (done.stdout.splitlines(), done.stderr) == (list(expected.values()), "")
    assert rc_file.read_text().startswith("# mine\n")


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell"])
def test_other_shells_get_a_script_whose_question_is_answered(ama, shell):
    assert f"complete_{shell}" in ama("completion", shell).stdout
    asked = {
        "_AMA_COMPLETE": f"complete_{shell}",
        "_TYPER_COMPLETE_ARGS": "ama --model fake/ec",
        "_TYPER_COMPLETE_WORD_TO_COMPLETE": "fake/ec",
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
    }
    assert "fake/echo" in ama(env=asked).stdout


def test_a_start_up_file_that_cannot_be_read_is_left_alone(ama):
    (ama.home / ".bashrc").write_bytes(b"# caf\xe9\n")
    assert ama("completion", "bash", "--install").returncode == 2
    assert (ama.home / ".bashrc").read_bytes() == b"# caf\xe9\n"


def test_an_unknown_shell_must_be_named(ama):
    done = ama("completion", env={"SHELL": "/bin/tcsh"})
    assert (done.returncode, "bash|zsh|fish|powershell" in done.stderr) == (2, True)
