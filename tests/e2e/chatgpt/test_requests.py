"""Sessions on both backends: request shapes, refusals, quota and failover."""

import pytest

from ama.domain.usage import Cost, QuotaWindow
from tests.support.chatgpt.backend import UNSUPPORTED, failed_stream, refusal
from tests.support.chatgpt.user import MODEL
from tests.support.live import SONNET, relay_config, work
from tests.support.relay import Fault, Reply

LIMIT = "subscription_sharing_usage_limit_exceeded"
LARGE = "word " * 30_000


async def open_on(live, plan, *, row=None, config=None, model=MODEL, **options):
    plan.signed_in(expires_in_s=live.clock.now())  # far ahead on either clock
    providers = relay_config(live.relay)["providers"] | {"chatgpt": row or {}}
    return await live.open(
        model=model, config={"providers": providers, **(config or {})}, **options
    )


def sampling(**params):
    return {"modelOverrides": [{"id": MODEL.partition("/")[2], "samplingParams": params}]}


async def test_requests_fit_the_backend_whatever_is_configured(plan, live):
    row = sampling(temperature=0.2, top_p=0.9, store=True)
    session = await open_on(live, plan, row=row, config={"cache": {"retention": "long"}})
    plan.backend.script(work(), Reply("Done."))
    assert (await live.prompt()).text == "Done."
    assert plan.backend.rejections == []
    last = plan.backend.requests[-1]
    assert (last.body["prompt_cache_key"], len(last.tool_results)) == (session.id, 1)
    assert "work" in last.tools


async def test_a_plan_is_never_warmed_even_when_a_host_says_so(plan, live):
    row = {"modelOverrides": [{"id": "gpt-6.1-sol", "promptCache": {"short": 300}}]}
    config = {"cache": {"warming": "idle", "minSavingsUsd": 0}}
    deciders = [lambda offer: "warm"]
    await open_on(live, plan, row=row, config=config, deciders=deciders)
    plan.backend.script(work(5), work(700), Reply("Done."))
    await live.prompt(LARGE, step_s=50)
    await live.clock.advance(1000)
    assert len(plan.backend.requests) == 3
    assert live.session.stats().cache.warming.reason == "subscription"


@pytest.mark.parametrize(
    ("faults", "code"),
    [
        ([refusal(429, code=LIMIT)], "quota_exceeded"),
        ([failed_stream(LIMIT)], "quota_exceeded"),
        ([refusal(429, type="usage_limit_reached")], "quota_exceeded"),
        ([failed_stream("usage_not_included")], "quota_exceeded"),
        ([refusal(403, code="subscription_sharing_user_not_eligible")], "not_eligible"),
        ([failed_stream("subscription_sharing_user_not_eligible")], "not_eligible"),
        ([refusal(403, code="subscription_sharing_route_not_supported")], "bad_request"),
        ([refusal(403, code="chatpass_v2_invalid")], "auth_expired"),
        ([Fault(401, {"detail": "Unauthorized"})] * 2, "auth_expired"),
        ([failed_stream("subscription_sharing_invalid_user")] * 2, "auth_expired"),
        *(([refusal(400, code=UNSUPPORTED, param=p)], "bad_request") for p in ("tools", "absent")),
    ],
)
async def test_a_refusal_gets_its_code_and_no_retry(siwc, live, faults, code):
    await open_on(live, siwc)
    siwc.backend.script(*faults)
    assert str((await live.prompt()).error).startswith(f"{code}: ")
    assert (len(siwc.backend.requests), siwc.issuer.refreshes) == (len(faults), len(faults) - 1)
    assert len(live.of_type("quota_update")) == (code == "quota_exceeded")
    assert "needsLogin" not in siwc.entry


@pytest.mark.parametrize(
    "fault",
    [
        refusal(503, code="subscription_sharing_usage_unavailable"),
        failed_stream("server_is_overloaded"),
        Fault.html(403),
    ],
)
async def test_a_passing_fault_is_retried_without_a_refresh(codex, live, fault):
    await open_on(live, codex)
    codex.backend.script(fault)
    assert (await live.prompt()).text == "ok"
    assert (len(live.of_type("auto_retry_start")), codex.issuer.refreshes) == (1, 0)


async def test_a_field_that_siwc_refuses_stays_out(siwc, live):
    await open_on(live, siwc, row=sampling(service_tier="flex"))
    siwc.backend.script(refusal(400, code=UNSUPPORTED, param="service_tier"))
    assert [(await live.prompt()).text for _ in range(2)] == ["ok", "ok"]
    assert ["service_tier" in r.body for r in siwc.backend.requests] == [True, False, False]


async def test_the_system_prompt_leads_the_input(plan, live):
    await open_on(live, plan)
    await live.prompt()
    (request,) = plan.backend.requests
    assert "instructions" not in request.body
    assert request.body["input"][0]["role"] == "developer"


async def test_codex_reports_its_quota_in_headers_and_events(codex, live):
    await open_on(live, codex)
    codex.backend.quota_headers = {
        "x-codex-primary-used-percent": "12.5",
        "x-codex-primary-window-minutes": "300",
        "x-codex-primary-reset-at": "1800000600",
        "x-codex-secondary-used-percent": "nonsense",
    }
    weekly = {"used_percent": 40, "window_minutes": 10080}
    codex.backend.rate_limits = {"plan_type": "plus", "rate_limits": {"secondary": weekly}}
    await live.prompt()
    assert [
        (update.provider, update.plan_type, update.primary, update.secondary)
        for update in live.of_type("quota_update")
    ] == [
        ("chatgpt", None, QuotaWindow(12.5, 1_800_000_600_000, 300), None),
        ("chatgpt", "plus", None, QuotaWindow(40, None, 10080)),
    ]


@pytest.mark.parametrize("told_in", ["body", "headers"])
async def test_a_spent_plan_gives_way_to_the_relay_until_it_resets(codex, live, told_in):
    session = await open_on(live, codex, config={"fallbackModel": f"relay/{SONNET}"})
    reset_at = int(live.clock.now()) + 3600
    headers = {"x-codex-secondary-used-percent": "100", "x-codex-secondary-reset-at": str(reset_at)}
    told = {"resets_at": reset_at} if told_in == "body" else {"headers": headers}
    codex.backend.script(Reply("plan"), refusal(429, type="usage_limit_reached", **told))
    live.relay.configure(reply=Reply("relay"))

    answers = [(await live.prompt(LARGE)).text for _ in range(3)]
    await live.clock.advance(3601)
    answers.append((await live.prompt()).text)

    assert answers == ["plan", "relay", "relay", "ok"]
    away, _ = live.of_type("model_fallback")
    assert away.reason.startswith("quota_exceeded: ")
    assert "resets in 1h" in away.reason
    assert away.reread_cost > 0
    stats = session.stats()
    assert stats.cost == pytest.approx(live.relay.bill.total_usd)
    assert stats.subscription.by_provider["chatgpt"]["output"] == codex.backend.bill.usage.output
    last = live.of_type("message_end")[-1].message.usage
    assert (last.billing, last.cost) == ("subscription", Cost())
    to_relay = str([(request.headers, request.raw) for request in live.relay.requests])
    assert not any(secret in to_relay for secret in codex.issuer.secrets)
    assert codex.backend.rejections == live.relay.rejections == []


async def test_a_token_goes_to_no_address_in_the_config(siwc, live):
    row = {"models": [{"id": "gpt-6.1-sol", "baseUrl": live.relay.base_url()}]}
    await open_on(live, siwc, row=row)
    assert (await live.prompt()).error.code == "chatgpt_host_refused"
    assert live.relay.connections == 0


async def test_the_other_flavors_channel_is_refused(codex, live):
    row = {"channels": {"siwc": {"baseUrl": live.relay.base_url()}}}
    await open_on(live, codex, row=row, model=f"{MODEL}@siwc")
    assert str((await live.prompt()).error).startswith("chatgpt_flavor_mismatch: ")
    assert live.relay.connections == codex.backend.connections == 0
