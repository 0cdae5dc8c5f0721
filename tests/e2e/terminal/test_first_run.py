import json
import re

import pytest

from tests.support.chatgpt.user import approve, plan_of, visit
from tests.support.relay import Call, Relay, Reply
from tests.support.sandbox import needs_bubblewrap
from tests.support.terminal import ENTER, ctrl

QUESTION = "How do you want to reach a model?"
OFFER = "Let ama work without asking?"
CHOSEN = {"mode": "default"}  # With a mode in the config, none is offered.


def test_the_first_run_connects_a_relay_and_goes_on_with_the_prompt(ama, start):
    with Relay(models=[]) as local, Relay(models=["claude-sonnet-5-5", "glm-5"]) as relay:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        ama.configure(permission=CHOSEN, providers={"ollama": nobody_home, "lmstudio": nobody_home})
        terminal = start("hello", ready=QUESTION)
        terminal.answer(QUESTION, "2")
        terminal.see("base URL:")
        terminal.type(ctrl("d"))
        terminal.answer(QUESTION, "2")
        terminal.wait_until(lambda: terminal.text.count("base URL:") == 2)
        terminal.send(f"{relay.url}/v1", "short name")
        terminal.send("", "(hidden)")
        terminal.send(relay.key, "billed requests?")
        terminal.send("y", "Default model [")
        terminal.send("opus", "Type one of these")
        terminal.send("sonnet", "config.json?")
        terminal.send("y", "› hello", "\nok")
        assert relay.key not in terminal.text
        assert relay.requests[-1].model == "claude-sonnet-5-5"
        assert relay.requests[-1].path.endswith("/messages")


def test_the_first_run_connects_a_local_server_without_a_key(ama, start):
    with Relay(models=[]) as local, Relay(key=None, models=["my-model"]) as server:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        ama.configure(permission=CHOSEN, providers={"ollama": nobody_home, "lmstudio": nobody_home})
        terminal = start("hello", ready=QUESTION)
        terminal.answer(QUESTION, "4")
        terminal.see("base URL:")
        terminal.send(f"{server.url}/v1", "(hidden)")
        terminal.send("", "[Y/n]")
        terminal.send("", "\nok", "local/my-model", "$?")


def test_the_first_run_stores_a_vendors_key(ama, start):
    with Relay(models=[]) as local, Relay() as vendor:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        rows = {"anthropic": {"baseUrl": vendor.url}, "ollama": nobody_home}
        ama.configure(permission=CHOSEN, providers={**rows, "lmstudio": nobody_home})
        terminal = start(ready=QUESTION)
        terminal.answer(QUESTION, "1")
        terminal.answer("Whose key?", "anthropic" + ENTER)
        terminal.see("(hidden)")
        terminal.send(vendor.key, "ctx ")
        terminal.send("hello", "\nok")


def test_an_editors_set_up_asks_for_the_key_that_the_default_model_lacks(ama, start):
    with Relay() as vendor:
        rows, model = {"anthropic": {"baseUrl": vendor.url}}, "anthropic/claude-sonnet-5-5"
        ama.configure(permission=CHOSEN, providers=rows, defaultModel=model)
        terminal = start("--mode", "acp", "--set-up", ready=f"There is no key for {model}")
        terminal.answer(QUESTION, "1")
        terminal.answer("Whose key?", "anthropic" + ENTER)
        terminal.see("(hidden)")
        terminal.send(vendor.key, f"ama is set up, and uses {model}")
        assert vendor.key in (ama.config_dir / "auth.json").read_text()


@pytest.mark.parametrize(
    "answer", [*(pytest.param(key, marks=needs_bubblewrap) for key in "yn"), None]
)
def test_the_first_run_offers_the_auto_mode_where_there_is_a_sandbox(ama, start, answer):
    with Relay(models=[]) as local, Relay() as vendor:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        rows = {"anthropic": {"baseUrl": vendor.url}, "ollama": nobody_home}
        ama.configure(providers={**rows, "lmstudio": nobody_home})
        if answer is None:
            ama.env["PATH"] = str(ama.home)
        terminal = start(ready=QUESTION)
        terminal.answer(QUESTION, "1")
        terminal.answer("Whose key?", "anthropic" + ENTER)
        terminal.see("(hidden)")
        terminal.send(vendor.key, OFFER if answer else "bubblewrap")
        if answer:
            terminal.answer(OFFER, answer)
        terminal.see("ctx ")
        saved = json.loads((ama.config_dir / "config.json").read_text()).get("permission")
        assert saved == ({"mode": "auto"} if answer == "y" else None)
        assert ("auto (sandboxed)" in terminal.text) == (answer == "y")
        if answer is None:
            terminal.send("/permission auto", "auto-edit (no sandbox)")


def test_the_first_run_signs_in_to_a_plan_whose_use_and_quota_are_then_shown(ama, start):
    with Relay(models=[]) as local, plan_of(ama, "codex") as plan:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        plan.configure(
            permission=CHOSEN, providers={"ollama": nobody_home, "lmstudio": nobody_home}
        )
        plan.backend.quota_headers = {
            "x-codex-primary-used-percent": "12",
            "x-codex-primary-window-minutes": "300",
        }
        plan.backend.script(Reply(calls=[Call("task", {"description": "look", "prompt": "Look."})]))
        terminal = start("hello", "--tools", "task", ready=QUESTION)
        terminal.answer(QUESTION, "3")
        terminal.see("[y/N]")
        terminal.send("y", "Sign in at this address")
        address = re.compile(rb"\n(http\S+)\r")
        terminal.wait_until(lambda: address.search(terminal.output))
        visit(approve(address.search(terminal.output)[1].decode()))
        terminal.see("› hello", "● task look", "\nok", "subscription · 5h 12%")
        terminal.send("/session", "Quota")
        assert re.search(r"Sub-tasks +1\b", terminal.text)
        assert re.search(r"Subscription +3 requests on chatgpt", terminal.text)
        assert re.search(r"Quota +5h: 12% used", terminal.text)


def test_a_projects_prompts_load_once_it_is_trusted(ama, relay, start):
    prompts = ama.cwd / ".ama" / "prompts"
    prompts.mkdir(parents=True)
    (prompts / "review.md").write_text("Review $1 with care.")
    terminal = start(ready="Trust this project?")
    terminal.answer("Trust this project?", "y")
    terminal.send("/review cart.py", "Review cart.py with care.", "\nok")
    assert json.loads((ama.config_dir / "trust.json").read_text())["entries"][0]["trusted"]
