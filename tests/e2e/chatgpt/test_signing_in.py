"""Signing in and out over loopback HTTP, with everything that can go wrong."""

import asyncio
import socket

import httpx
import pytest

from ama.domain.errors import AmaError
from ama.testing.clock import FakeClock
from tests.support.chatgpt.user import approve, visit
from tests.support.ports import free_port


async def pasting(wiring, name="siwc", **options):
    sign_in = wiring.login.sign_in()
    attempt = sign_in.start_paste(sign_in.flavor(name, **options))
    return await sign_in.finish_paste(attempt, approve(attempt.url))


async def browsing(wiring, name, browse=lambda url: visit(approve(url))):
    sign_in, visits = wiring.login.sign_in(), []

    def show(url):
        visits.append(asyncio.create_task(asyncio.to_thread(browse, url)))

    try:
        return await sign_in.in_browser(sign_in.flavor(name), show)
    finally:
        await asyncio.gather(*visits)


@pytest.mark.parametrize(
    ("part", "change", "code", "said"),
    [
        ("callback", {"state": "other", "error": "access_denied"}, "state_mismatch", "state"),
        ("callback", {"error": "access_denied", "code": None}, "declined", "declined"),
        ("callback", {"error": "server_error"}, "failed", "server_error"),
        ("callback", {"client_id": None}, "failed", "lacks the client_id"),
        ("callback", {"code": "made-up"}, "failed", "invalid_grant"),
        ("claims", {"nonce": "other"}, "token_invalid", "nonce"),
        ("claims", {"nonce": None}, "token_invalid", "nonce"),
        ("claims", {"aud": "other"}, "token_invalid", "audience"),
        ("claims", {"iss": "https://other.example"}, "token_invalid", "another issuer"),
        ("claims", {"exp": 1}, "token_invalid", "expired"),
        ("claims", {"exp": None}, "token_invalid", "exp"),
        ("forged_with", "second", "token_invalid", "signature"),
        ("reply", {"id_token": "no.jwt"}, "token_invalid", "cannot be checked"),
        ("reply", {"refresh_token": None}, "failed", "lacks"),
        ("reply", {"scope": "openid email"}, "scope_missing", "chatgpt.tokens.use.direct"),
    ],
)
async def test_a_faulty_login_says_why_and_keeps_the_old_one(siwc, wire, part, change, code, said):
    before = siwc.signed_in()
    setattr(siwc.issuer, part, change)
    with pytest.raises(AmaError, match=said) as failure:
        await pasting(wire(), new_account=True)
    assert failure.value.code == f"login_{code}"
    assert not any(secret in str(failure.value) for secret in siwc.issuer.secrets)
    assert siwc.entry == before


async def test_the_client_and_host_id_outlast_a_logout_and_a_new_signing_key(siwc, wire):
    await pasting(wire())
    assert await wire().login.sign_out()()
    siwc.issuer.key_id = "second"
    assert (await pasting(wire())).client_id == "oaiapp_1"
    assert (await pasting(wire(), new_account=True)).client_id == "oaiapp_2"
    assert len({query["ext_agent_host_id"] for query in siwc.issuer.authorizations}) == 1

    siwc.issuer.callback = {"client_id": "oaiapp_1"}
    with pytest.raises(AmaError, match="another client_id"):
        await pasting(wire())
    assert siwc.issuer.rejections == []


async def test_after_a_withheld_scope_the_same_client_asks_for_consent(siwc, wire):
    siwc.issuer.reply = {"scope": "openid"}
    with pytest.raises(AmaError):
        await pasting(wire())
    siwc.issuer.reply = {}
    await pasting(wire())
    again = siwc.issuer.authorizations[-1]
    assert (again["client_id"], again["prompt"]) == ("oaiapp_1", "consent")


async def test_stray_requests_do_not_end_the_wait(siwc, wire, warnings):
    statuses = []

    def browse(url):
        callback = httpx.URL(approve(url))
        address = (callback.host, callback.port)
        with socket.create_connection(address), socket.create_connection(address) as garbled:
            garbled.sendall(b"\x16\x03\x01\r\n\r\n")
            wrong = callback.copy_merge_params({"state": "other", "error": "access_denied"})
            for each in (callback.join("/favicon.ico"), wrong, callback):
                statuses.append(visit(each).status_code)

    await browsing(wire(), "siwc", browse)
    assert statuses == [404, 400, 200]
    assert siwc.entry is not None
    assert len(warnings) == 1


async def test_a_declined_consent_ends_the_wait(plan, wire):
    plan.issuer.callback = {"error": "access_denied", "code": None}
    with pytest.raises(AmaError, match="login_declined"):
        await browsing(wire(), plan.flavor)


async def test_siwc_takes_any_port_when_its_own_is_busy(siwc, wire):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        siwc.configure(ports=[busy.getsockname()[1]])
        assert (await browsing(wire(), "siwc")).flavor == "siwc"


async def test_codex_takes_its_second_port_and_no_other(codex, wire):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        taken, second = busy.getsockname()[1], free_port()
        codex.configure(ports=[taken, second])
        await browsing(wire(), "codex")
        assert f":{second}/" in codex.issuer.authorizations[0]["redirect_uri"]
        codex.configure(ports=[taken])
        with pytest.raises(AmaError, match=r"login_port_busy.*--paste or --device"):
            await browsing(wire(), "codex")


async def test_an_abandoned_login_times_out_and_frees_its_port(codex, wire):
    wiring = wire()
    wiring.shared.clock.override(FakeClock(skip_s=900))
    for _ in range(2):
        with pytest.raises(AmaError, match="login_timeout"):
            await browsing(wiring, "codex", lambda url: None)


async def test_a_device_code_can_be_unavailable_or_never_entered(codex, wire):
    wiring = wire()
    wiring.shared.clock.override(FakeClock(skip_s=900))
    sign_in = wiring.login.sign_in()
    with pytest.raises(AmaError, match="siwc has no device code"):
        await sign_in.by_device(sign_in.flavor("siwc"), print)

    codex.issuer.poll_interval = "300"
    codex.issuer.pending_polls += [403] * 3
    with pytest.raises(AmaError, match="login_timeout"):
        await sign_in.by_device(sign_in.flavor("codex"), lambda device: None)
    codex.issuer.device_enabled = False
    with pytest.raises(AmaError, match="Settings, Security"):
        await sign_in.by_device(sign_in.flavor("codex"), print)


async def test_logout_deletes_the_login_even_if_it_cannot_be_revoked(plan, wire, warnings):
    plan.signed_in(other={"apiKey": "kept"})
    plan.issuer.revoke_status = 503
    assert await wire().login.sign_out()()
    assert plan.entries == {"other": {"apiKey": "kept"}}
    assert "not revoked" in warnings[0]
    assert not await wire().login.sign_out()()


async def test_the_defaults_are_openais_and_the_config_overrides_them(siwc, ama, wire):
    flavors = wire(config={}).login.flavors()
    assert (flavors["siwc"].ports, flavors["codex"].ports) == ((1455,), (1455, 1457))
    ama.env["AMA_CHATGPT_CLIENT_ID"] = "own-client"
    siwc.configure(chatgpt={"originator": "own"})
    sign_in = wire().login.sign_in()
    query = httpx.URL(sign_in.start_paste(sign_in.flavor("codex")).url).params
    assert (query["client_id"], query["originator"]) == ("own-client", "own")
