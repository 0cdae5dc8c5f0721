"""ama against real MCP servers, and the official conformance suite."""

import base64
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.real.servers.install import run
from tests.real.servers.mcp import git_server, npm_program, serve_everything
from tests.support.live import relay_config
from tests.support.mcp_runs import call, results_of, search
from tests.support.mcp_server import PIXEL, configure
from tests.support.relay import Call, Relay

# Left out: elicitation, client metadata documents, and the extensions.
SCENARIOS = """
    initialize tools_call sse-retry request-metadata http-standard-headers http-custom-headers
    http-invalid-tool-headers json-schema-ref-no-deref json-schema-2020-12-preservation
    auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3
    auth/metadata-issuer-mismatch auth/scope-from-www-authenticate auth/scope-from-scopes-supported
    auth/scope-omitted-when-undefined auth/scope-step-up auth/scope-retry-limit
    auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none
    auth/pre-registration auth/2025-03-26-oauth-metadata-backcompat
    auth/2025-03-26-oauth-endpoint-fallback auth/resource-mismatch auth/offline-access-scope
    auth/offline-access-not-supported auth/authorization-server-migration auth/iss-supported
    auth/iss-not-advertised auth/iss-supported-missing auth/iss-wrong-issuer auth/iss-unexpected
    auth/iss-normalized
"""


@pytest.fixture
def relay(ama):
    with Relay() as running:
        ama.configure(**relay_config(running), permission={"mode": "full-auto"})
        yield running
    assert running.rejections == []


def started_by(command, *arguments, **entry):
    return {"command": command[0], "args": [*command[1:], *map(str, arguments)], **entry}


@pytest.fixture(params=["stdio", "http"])
def everything(request):
    if request.param == "stdio":
        yield started_by(npm_program("mcp-server-everything"), "stdio")
    else:
        with serve_everything() as url:
            yield {"url": url}


def test_server_everything(ama, relay, everything):
    configure(ama, all=everything)
    found, total, image, structured, slow, links, wrong = results_of(
        ama,
        relay,
        search("sum of two numbers"),
        call("all/get-sum", a=2, b=40),
        call("all/get-tiny-image"),
        call("all/get-structured-content", location="Chicago"),
        call("all/trigger-long-running-operation", duration=0.2, steps=2),
        call("all/get-resource-links", count=2),
        call("all/get-sum", a="two", b=1),
    )
    assert found.text.startswith("all/get-sum: ")
    assert "42" in total.text
    assert len(image.images) == 1  # An optional chunk of its PNG has a wrong checksum.
    assert "temperature" in structured.text
    assert "completed" in slow.text
    assert links.text.count("[Link to") == 2
    assert wrong.is_error


def test_server_filesystem_with_direct_tools(ama, relay):
    configure(ama, files=started_by(npm_program("mcp-server-filesystem"), ama.cwd, direct=True))
    path = str(ama.cwd / "笔记.txt")
    (ama.cwd / "pixel.png").write_bytes(base64.b64decode(PIXEL))
    _, read, image, outside = results_of(
        ama,
        relay,
        Call("mcp__files__write_file", {"path": path, "content": "你好"}),
        call("files/read_text_file", path=path),
        call("files/read_media_file", path=str(ama.cwd / "pixel.png")),
        call("files/list_directory", path=str(ama.home)),
    )
    assert read.text == "你好"
    assert len(image.images) == 1
    assert outside.is_error


def test_mcp_server_git(ama, relay):
    run("git", "init", ama.cwd)
    (ama.cwd / "new.txt").touch()
    configure(ama, git=started_by([str(git_server())], "-r", ama.cwd))
    found, status = results_of(
        ama, relay, search("status"), call("git/git_status", repo_path=str(ama.cwd))
    )
    assert "repo_path" in found.text
    assert "new.txt" in status.text


@pytest.mark.parametrize("scenario", SCENARIOS.split())
def test_conformance(scenario, tmp_path):
    driver = shlex.join([sys.executable, "-m", "tests.real.mcp_driver"])
    done = subprocess.run(
        [*npm_program("conformance"), "client", "--command", driver, "--scenario", scenario],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 failed, 0 warnings" in done.stdout + done.stderr
