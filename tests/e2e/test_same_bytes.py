"""Requests, session files, JSON output and RPC do not change with the language."""

import json
import re
import shutil

import pytest

from ama.common.columns import has_chinese
from ama.common.language import LanguageChoice, use_language
from tests.support.relay import Call, Fault, Relay, Reply
from tests.support.rpc import RpcHost

RANDOM_IDS = r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{8}\b"
TIMES = r'("\w*(?:At|Ms|timestamp|seconds)": ?)(?:"[^"]*"|[\d.e-]+)|\d{4}-\d\d-\d\dT[\d.-]+Z_?'


def in_print_mode(ama, language):
    args = ("-p", "/init", "--output-format", "stream-json", "--lang", language)
    return ama.here(*args).stdout


def over_rpc(ama, language):
    with RpcHost(ama, "--lang", language, model=None) as host:
        host.ask("get_commands")
        host.ask("set_model", provider="relay", modelId="a@nowhere")
        host.run("/init")
        host.finish()
    return "\n".join(json.dumps(line, ensure_ascii=False) for line in host.lines)


def what_programs_get(ama, run, language):
    """From a prompt in which much goes wrong, as errors and notices are what is translated."""
    calls = [Call("read", {"path": "broken.png"}), Call("write", {"path": "a", "content": "x"})]
    with Relay() as relay:
        relay.script(Fault(503), Reply(calls=calls), Reply(""), Fault(401))
        provider = {"baseUrl": relay.base_url(), "apiKey": relay.key, "models": [{"id": "a"}]}
        ama.configure(
            defaultModel="relay/a",
            providers={"relay": provider},
            permission={"mode": "allowlist"},
            retry={"baseDelayMs": 1},
        )
        output = run(ama, language)
    assert len(relay.requests) == 4
    (session,) = ama.sessions()
    saved = [each.replace(relay.url, "") for each in (session.read_text(), output)]
    shutil.rmtree(ama.data_dir)
    steady = [re.sub(f"{TIMES}|{RANDOM_IDS}", "", each).splitlines() for each in saved]
    return [request.raw for request in relay.requests], *steady


@pytest.mark.parametrize("run", [in_print_mode, over_rpc])
def test_models_files_and_programs_get_the_same_bytes_in_both_languages(ama, run):
    (ama.cwd / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    try:
        english, chinese = (what_programs_get(ama, run, name) for name in ("en", "zh"))
    finally:
        use_language(LanguageChoice())
    for one, other in zip(english, chinese, strict=True):
        assert one == other
    output = "".join(chinese[-1])
    assert "answered 401" in output
    assert not has_chinese(output)
