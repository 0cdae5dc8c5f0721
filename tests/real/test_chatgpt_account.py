"""Spends a little of your own plan, through the login in your own auth.json."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    os.environ.get("AMA_E2E_CHATGPT") != "1", reason="Sign in, then set AMA_E2E_CHATGPT=1."
)


def test_a_real_account_lists_models_and_calls_a_tool(tmp_path):
    def ama(*args):
        command = [sys.executable, "-m", "ama", *args]
        run = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return run.stdout

    status = json.loads(ama("auth", "status", "--json"))
    assert status["signedIn"], "Run `ama auth login chatgpt` first."
    models = [m["id"] for m in json.loads(ama("models", "discover", "chatgpt", "--json"))]
    print("flavor:", status["flavor"], "\nmodels:", *models)

    model = f"chatgpt/{os.environ.get('AMA_E2E_CHATGPT_MODEL') or models[0]}"
    (tmp_path / "word.txt").write_text("marmalade\n")
    prompt = "Read word.txt and reply with the word in it."
    flags = ("--model", model, "--no-session", "--max-turns", "4", "--output-format", "json")
    result = json.loads(ama("-p", prompt, *flags))
    print("stop reason:", result["stopReason"])
    print("quota:", json.loads(ama("auth", "status", "--json"))["quota"])
    assert "marmalade" in result["text"].lower()
    assert result["cost"] == 0
