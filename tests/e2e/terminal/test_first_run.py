import json

from tests.support.relay import Relay
from tests.support.terminal import ENTER, ctrl

QUESTION = "How do you want to reach a model?"


def test_the_first_run_connects_a_relay_and_goes_on_with_the_prompt(ama, start):
    with Relay(models=[]) as local, Relay(models=["claude-sonnet-5-5"]) as relay:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        ama.configure(providers={"ollama": nobody_home, "lmstudio": nobody_home})
        terminal = start("hello", ready=QUESTION)
        terminal.answer(QUESTION, "2")
        terminal.see("base URL:")
        terminal.type(ctrl("d"))
        terminal.answer(QUESTION, "2")
        terminal.wait_until(lambda: terminal.text.count("base URL:") == 2)
        terminal.send(f"{relay.url}/v1", "short name")
        terminal.send("", "(hidden)")
        terminal.send(relay.key, "[y/N]")
        terminal.send("y", "› hello", "\nok")
        assert relay.key not in terminal.text
        assert relay.requests[-1].model == "claude-sonnet-5-5"


def test_the_first_run_connects_a_local_server_without_a_key(ama, start):
    with Relay(models=[]) as local, Relay(key=None, models=["my-model"]) as server:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        ama.configure(providers={"ollama": nobody_home, "lmstudio": nobody_home})
        terminal = start("hello", ready=QUESTION)
        terminal.answer(QUESTION, "4")
        terminal.see("base URL:")
        terminal.send(f"{server.url}/v1", "(hidden)")
        terminal.send("", "[y/N]")
        terminal.send("y", "\nok", "local/my-model", "$?")


def test_the_first_run_stores_a_vendors_key(ama, start):
    with Relay(models=[]) as local, Relay() as vendor:
        nobody_home = {"baseUrl": f"{local.url}/v1"}
        rows = {"anthropic": {"baseUrl": vendor.url}, "ollama": nobody_home}
        ama.configure(providers={**rows, "lmstudio": nobody_home})
        terminal = start(ready=QUESTION)
        terminal.answer(QUESTION, "1")
        terminal.answer("Whose key?", "anthropic" + ENTER)
        terminal.see("(hidden)")
        terminal.send(vendor.key, "ctx ")
        terminal.send("hello", "\nok")


def test_a_projects_prompts_load_once_it_is_trusted(ama, relay, start):
    prompts = ama.cwd / ".ama" / "prompts"
    prompts.mkdir(parents=True)
    (prompts / "review.md").write_text("Review $1 with care.")
    terminal = start(ready="Trust this project?")
    terminal.answer("Trust this project?", "y")
    terminal.send("/review cart.py", "Review cart.py with care.", "\nok")
    assert json.loads((ama.config_dir / "trust.json").read_text())["entries"][0]["trusted"]
