"""One login, many processes, and a refresh token that works once."""

import asyncio
import json
import os
import random
import resource
import stat
import threading
import time
from collections import Counter

import pytest

from ama.domain.models.failure import CallFailed
from tests.support.chatgpt.user import MODEL

ASK = ("-p", "hi", "--no-stdin", "--model", MODEL)
PERMANENT = ["invalid_grant", "refresh_token_expired", "refresh_token_reused", "token_expired"]


def test_sixteen_processes_refresh_once(siwc, ama):
    siwc.signed_in(expires_in_s=-1)
    siwc.issuer.before_rotation = lambda: time.sleep(1)  # so that they meet at the lock
    processes = [ama.start(*ASK) for _ in range(16)]
    outcomes = [(*process.communicate(), process.returncode) for process in processes]
    assert outcomes == [(b"ok\n", b"", 0)] * 16
    assert (siwc.issuer.refreshes, siwc.issuer.rejections) == (1, [])
    sent = {request.headers["authorization"] for request in siwc.backend.requests}
    assert sent == {f"Bearer {siwc.entry['accessToken']}"}


@pytest.mark.timeout(900)  # for the 200 rounds
async def test_a_kill_during_a_refresh_leaves_a_whole_file_and_a_free_lock(codex, ama, wire):
    issuer, dice, outcomes = codex.issuer, random.Random(6), Counter()
    for number in range(200 if os.environ.get("AMA_TEST_LONG") else 4):
        old = codex.signed_in(expires_in_s=-1, other={"apiKey": "kept"})
        reached, killed = threading.Event(), threading.Event()

        def hold(reached=reached, killed=killed):
            reached.set()
            killed.wait()
            raise ConnectionResetError

        # Either the issuer has not acted yet, or its answer races the kill.
        early = number % 4 == 0
        issuer.before_rotation = hold if early else lambda: None
        issuer.after_rotation = reached.set
        with ama.start(*ASK) as process:
            arrived = reached.wait(60)
            await asyncio.sleep(dice.uniform(0, 0.02))
            process.kill()
        killed.set()
        issuer.before_rotation = lambda: None
        assert arrived

        left = codex.entry
        assert codex.entries["other"] == {"apiKey": "kept"}
        assert stat.S_IMODE(codex.auth_file.stat().st_mode) == 0o600
        assert left == old or issuer.is_current(left["refreshToken"])
        assert issuer.access_tokens[left["accessToken"]]
        if issuer.is_current(left["refreshToken"]):
            assert issuer.is_current((await wire().login.keep_login_fresh()()).refresh_token)
            outcomes["old login" if left == old else "new login"] += 1
        else:  # The new tokens died with the process, which no client can prevent.
            assert not early
            with pytest.raises(CallFailed, match="auth_expired"):
                await wire().login.keep_login_fresh()()
            outcomes["asks for a login"] += 1
    print(dict(outcomes))


def test_a_signal_during_a_refresh_still_saves_the_new_token(siwc, ama):
    old = siwc.signed_in(expires_in_s=-1)
    with ama.start(*ASK) as process:
        siwc.issuer.after_rotation = lambda: (process.terminate(), time.sleep(0.3))
        process.communicate()
    assert (process.returncode, siwc.backend.requests) == (143, [])
    assert siwc.entry != old
    assert siwc.issuer.is_current(siwc.entry["refreshToken"])


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        *((400, {"error": name}, "auth_expired") for name in PERMANENT),
        (400, {"error": {"code": "refresh_token_invalidated"}}, "auth_expired"),
        (401, "", "auth_expired"),
        (401, {"error": "invalid_client"}, "invalid_client"),
        (503, {"error": "invalid_grant"}, "server"),
        (429, {}, "server"),
        (403, "<html><title>Just a moment</title></html>", "server"),
        (200, "<html><title>Hotel wifi</title></html>", "server"),
    ],
)
async def test_only_a_permanent_failure_asks_for_a_login(siwc, wire, status, body, code):
    old = siwc.signed_in(expires_in_s=-1)
    siwc.issuer.refresh_faults.append((status, body))
    with pytest.raises(CallFailed) as failure:
        await wire().login.keep_login_fresh()()
    assert (failure.value.code, failure.value.retryable) == (code, code == "server")
    assert siwc.entry == old | ({"needsLogin": True} if code == "auth_expired" else {})


async def test_a_refresh_keeps_what_the_reply_leaves_out(codex, wire):
    old = codex.signed_in(expires_in_s=60) | {"note": "mine", "idToken": "old-id"}
    codex.auth_file.write_text(json.dumps({"providers": {"chatgpt": old}}))
    codex.issuer.reply = {"refresh_token": None, "id_token": None}
    await wire().login.keep_login_fresh()()
    changed = {key for key, value in codex.entry.items() if old.get(key) != value}
    assert changed == {"accessToken", "expiresAt", "lastRefresh"}
    assert codex.entry.keys() > old.keys()
    assert codex.entry["expiresAt"] / 1000 == pytest.approx(time.time() + 3600, abs=60)


async def test_a_refresh_is_saved_in_the_file_that_holds_the_login(siwc, ama, wire):
    siwc.signed_in(expires_in_s=-1)
    login = await wire(auth_file=str(ama.home / "host.json")).login.keep_login_fresh()()
    assert siwc.entry["refreshToken"] == login.refresh_token
    assert not (ama.home / "host.json").exists()


async def test_a_token_is_not_spent_when_its_successor_could_not_be_saved(siwc, wire):
    old, keep_fresh = siwc.signed_in(expires_in_s=-1), wire().login.keep_login_fresh()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, usual[1]))  # as a full disk does
    try:
        with pytest.raises(CallFailed, match="cannot be saved"):
            await keep_fresh()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (siwc.issuer.refreshes, siwc.entry) == (0, old)
    assert siwc.issuer.is_current((await keep_fresh()).refresh_token)
