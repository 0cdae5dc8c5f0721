"""`ama providers` and `ama models discover` against the test relay."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ama.application.relays.add_provider import Server
from ama.application.relays.extend_provider import AddOptions
from ama.cli.startup import run_online
from ama.container import Container
from tests.support.relay import CHAT, GEMINI, KEY, MESSAGES, RESPONSES, Fault, Listing, Relay, Reply
from tests.support.relays import User

ENV = {"HUB_KEY": KEY}
ALL = ["chat", "responses", "messages"]
MIXED = {
    "kimi-k2.5": {"protocols": [CHAT, MESSAGES]},
    "grok-4.7": {"protocols": [RESPONSES]},
    "deepseek-v4-flash": {},
    "claude-sonnet-5-5": {"protocols": [MESSAGES]},
    "slow-thinker": {"reply": Reply("ok", thinking="Hmm. " * 20, gap_s=0.3)},
    "silent-thinker": {"protocols": [CHAT], "reply": Fault.hang()},
    "broken": {"reply": Fault.error_in_stream("No upstream is free")},
    "limited": {"protocols": [CHAT]},
    **{f"house-{number:02}": {"protocols": [CHAT]} for number in range(14)},
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a pty")


def add_args(relay, *options, name="hub"):
    return ("providers", "add", name, "--base-url", relay.base_url(), *options)


def add(ama, relay, *options):
    return ama(*add_args(relay, "--key-env", "HUB_KEY", "--yes", *options), env=ENV)


def config_of(ama):
    return json.loads((ama.config_dir / "config.json").read_text())


def mounts(ama, name="hub"):
    return {model["id"]: model["channels"] for model in config_of(ama)["providers"][name]["models"]}


def test_a_mixed_relay_is_probed_saved_used_and_removed(ama):
    refusals = [Fault(429)]

    def limit_once(request):
        return refusals.pop() if request.model == "limited" and refusals else None

    with Relay(models=MIXED, responder=limit_once) as relay:
        added = ama(*add_args(relay, "--probe", "--max-requests", 66, "--yes"), stdin=KEY + "\n")
        assert added.returncode == 0, added.stderr
        assert len(relay.requests) == 67
        assert 1 < relay.max_in_flight <= 6
        relay.wait_until(lambda: relay.disconnects >= 4)
        assert ama("-p", "hi").stdout == "ok\n"
    assert mounts(ama) == {name: ["chat"] for name in MIXED if name != "broken"} | {
        "kimi-k2.5": ["chat", "messages"],
        "grok-4.7": ["responses"],
        "deepseek-v4-flash": ALL,
        "claude-sonnet-5-5": ["messages"],
        "slow-thinker": ALL,
    }
    assert "broken@messages failed" in added.stdout
    assert "No upstream is free" in added.stdout
    assert "Default model: hub/kimi-k2.5, the lowest input price" in added.stdout
    assert "22 models takes up to 66 requests" in added.stderr

    listed = ama("providers", "list").stdout
    channels = json.loads(ama("providers", "channels", "hub", "--json").stdout)
    assert [(each["name"], each["models"]) for each in channels] == [
        *zip(ALL, (19, 3, 4), strict=True)
    ]
    assert "auth.json" in listed
    assert KEY not in added.stdout + added.stderr + listed + json.dumps(config_of(ama))

    assert ama("providers", "remove", "hub").returncode == 0
    assert config_of(ama)["providers"] == {}
    assert KEY not in (ama.config_dir / "auth.json").read_text()


def test_hints_limit_the_probes_and_a_url_without_v1_works(ama):
    models = {name: MIXED[name] for name in ("kimi-k2.5", "grok-4.7")}
    with Relay(models=models, listing=Listing(hints=True), console=True) as relay:
        assert add(ama, relay, "--base-url", relay.url + "/", "--probe").returncode == 0
    assert (len(relay.requests), relay.rejections) == (3, [])
    assert mounts(ama) == {"kimi-k2.5": ["chat", "messages"], "grok-4.7": ["responses"]}


def test_named_channels_without_v1_work_and_can_be_added_again(ama):
    ama.env |= ENV
    with Relay(models=["a"]) as relay:
        named = [f"--channel={name}={name}@{relay.url}" for name in ALL]
        args = ("providers", "add", "hub", *named, "--key-env", "HUB_KEY", "--probe", "--yes")
        assert ama.here(*args).returncode == 0
        assert "nothing new" in ama.here(*args).stdout
    assert mounts(ama) == {"a": ALL}


@pytest.mark.parametrize(("auth", "requests"), [("bearer", 3), ("x-api-key", 4)])
def test_a_messages_list_is_paged_and_tried_with_either_header(ama, auth, requests):
    listing = Listing(style="anthropic", auth=auth, max_page=2)
    with Relay(models=[*"abcde"], listing=listing) as relay:
        assert add(ama, relay, "--api", MESSAGES).returncode == 0
    assert mounts(ama) == {name: ["messages"] for name in "abcde"}
    assert len(relay.listings) == requests


def test_refresh_leaves_every_old_byte_in_place(ama):
    with Relay(models=["a", "b"]) as relay:
        head = (
            '\ufeff{ // mine\r\n\t"providers":{"hub":{ "apiKey":"$HUB_KEY",\r\n\t\t"channels":'
            f'{{"c":{{"baseUrl":"{relay.base_url()}" ,"api":"{CHAT}"}}}},\r\n'
            '\t\t"models":[{"id":"gone"},{ "id" : "a", "maxTokens":100 /* low */ }'
        ).encode()
        ama.configure()
        path = ama.config_dir / "config.json"
        path.write_bytes(head + b"]}}}")
        refreshed = ama("providers", "refresh", "hub", "--yes", env=ENV)
        assert "nothing new" in add(ama, relay).stdout
    assert "kept: gone" in refreshed.stdout
    assert path.read_bytes() == head + b', {"id": "b", "channels": ["c"]}]}}}'
    assert path.with_suffix(".json.bak").read_bytes() == head + b"]}}}"


@pytest.mark.parametrize(
    ("relay_options", "options", "key", "code", "words"),
    [
        ({"listing": Listing(fault=Fault.html())}, ["--yes"], KEY, 1, "a web page"),
        ({"listing": Listing(fault=Fault(404))}, ["--yes"], KEY, 1, "has no model list"),
        ({"models": []}, ["--yes"], KEY, 1, "lists no model"),
        ({}, ["--yes"], "sk-wrong", 1, "Incorrect API key"),
        ({}, ["--yes"], "", 1, "wants a key"),
        ({}, [], KEY, 2, "--yes"),
        ({}, ["--key-env", "HUB_KEY", "--probe"], "", 2, "--yes"),
    ],
)
def test_a_failed_add_says_why_and_writes_nothing(ama, relay_options, options, key, code, words):
    with Relay(**relay_options) as relay:
        run = ama(*add_args(relay, *options), stdin=key, env=ENV)
    assert (run.returncode, relay.requests) == (code, [])
    assert words in run.stderr
    assert not ama.config_dir.exists()


@pytest.mark.parametrize("stored", [None, b'{\n  "providers": {\n    "x": {"apiKey": "k"}\n  }\n}'])
def test_a_config_that_cannot_be_saved_leaves_both_files_as_they_were(ama, stored):
    ama.configure()
    auth = ama.config_dir / "auth.json"
    if stored:
        auth.write_bytes(stored)
    (ama.config_dir / "config.json.bak").mkdir()
    with Relay() as relay:
        run = ama(*add_args(relay, "--yes"), stdin=KEY)
    assert "config.json.bak" in run.stderr
    assert (config_of(ama), auth.read_bytes() if auth.exists() else None) == (
        {"version": 1},
        stored,
    )


def test_yes_does_not_send_a_stored_key_to_another_host(ama):
    with Relay() as first, Relay() as second:
        ama(*add_args(first, "--yes"), stdin=KEY)
        run = ama(*add_args(second, "--yes"), stdin="sk-meant-for-the-second")
    assert (run.returncode, second.listings) == (2, [])
    assert "--key-env" in run.stderr


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        seen += os.read(terminal, 4096)
    return seen.decode()


def wait_until_blocked(process):
    """Python misses a signal that arrives between printing a prompt and starting to read."""
    state = ["ps", "-o", "stat=", "-p", str(process.pid)]
    while subprocess.check_output(state).strip().startswith(b"R"):
        pass


@posix_only
@pytest.mark.parametrize("answer", ["y", "n", "interrupt"])
def test_a_terminal_sees_progress_and_is_asked(ama, answer):
    terminal, device = os.openpty()
    with Relay() as relay:
        args = add_args(relay, "--key-env", "HUB_KEY", "--probe")
        with ama.start(*args, env=ENV, stdin=device, stdout=device, stderr=device) as process:
            read_until(terminal, "billed requests?")
            assert relay.requests == []
            os.write(terminal, b"y\n")
            assert "\r\x1b[KProbing 2/3\r" in read_until(terminal, "config.json?")
            if answer == "interrupt":
                wait_until_blocked(process)
                process.send_signal(signal.SIGINT)
            else:
                os.write(terminal, f"{answer}\n".encode())
    os.close(terminal)
    os.close(device)
    assert ama.config_dir.exists() is (process.returncode == 0) is (answer == "y")


@posix_only
def test_an_interrupted_add_writes_nothing(ama):
    with Relay(reply=Fault.hang()) as relay:
        args = add_args(relay, "--probe", "--concurrency", 1, "--yes")
        with ama.start(*args) as process:
            process.stdin.write(KEY.encode())
            process.stdin.close()
            relay.wait_until(lambda: relay.requests, timeout_s=30)
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, ama.config_dir.exists()) == (130, False)


def test_twenty_adds_at_once_lose_nothing(ama):
    names = {f"hub{number}" for number in range(20)}
    all_about_to_save = threading.Barrier(len(names), timeout=60)

    def connect(name):
        wiring, user = Container(ama.launch()), User(KEY, (), all_about_to_save.wait)
        run_online(
            wiring, wiring.setup.add_provider()(Server(name, relay.base_url()), AddOptions(), user)
        )

    with Relay() as relay, ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(connect, names))
    stored = json.loads((ama.config_dir / "auth.json").read_text())
    assert config_of(ama)["providers"].keys() == stored["providers"].keys() == names


def test_discover_follows_geminis_pages_and_writes_only_what_is_new(ama):
    models = {
        "gemini-2.5-pro": {},
        "embedder": {"protocols": []},
        "house-tuned": {"listed": {"inputTokenLimit": 100_000}},
    }
    with Relay(models=models, listing=Listing(max_page=1)) as relay:
        ama.configure(providers={"google": {"baseUrl": relay.base_url(GEMINI), "apiKey": KEY}})
        run = ama("models", "discover", "google", "--probe", "--write", "--json", "--yes")
    found = {model["id"]: model["result"] for model in json.loads(run.stdout)}
    assert found == {"gemini-2.5-pro": "known", "house-tuned": "passed"}
    written = config_of(ama)["providers"]["google"]["models"]
    assert written == [{"id": "house-tuned", "contextWindow": 100_000}]
    assert relay.rejections == []
    assert KEY not in str([request.query for request in relay.listings])


def test_discover_alone_shows_a_local_servers_facts_and_writes_nothing(ama):
    with Relay(key=None, models={"mine": {"listed": {"max_model_len": 32_000}}}) as relay:
        ama.configure(providers={"ollama": {"baseUrl": relay.base_url()}})
        before = config_of(ama)
        run = ama("models", "discover", "ollama")
    assert run.stdout.splitlines()[1].split()[:3] == ["mine", "chat", "32k"]
    assert (config_of(ama), relay.requests) == (before, [])
