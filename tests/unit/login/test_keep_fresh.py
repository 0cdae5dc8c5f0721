import asyncio

import pytest

from ama.adapters.oauth.issuer import load_flavors
from ama.application.login.keep_fresh import KeepLoginFresh
from ama.domain.errors import ModelError
from ama.domain.login.attempt import IssuedTokens
from ama.domain.login.errors import LoginExpired
from ama.domain.models.failure import CallFailed
from ama.domain.models.keys import Login
from ama.domain.settings import ChatGptSettings
from ama.testing.clock import FakeClock
from ama.testing.config import InMemoryAuthStore

CHANNEL = {"baseUrl": "https://backend.example"}
PROVIDER = {"channelUrlEnv": "UNSET", "channels": {"siwc": CHANNEL, "codex": CHANNEL}}


class World:
    """Also the issuer."""

    def __init__(self, seconds_left, **fields):
        login = Login("siwc", "access-0", "refresh-0", seconds_left * 1000, **fields)
        self.store = InMemoryAuthStore()
        self.store.save({"chatgpt": login})
        flavors = load_flavors(ChatGptSettings(issuer="https://set.example"), PROVIDER, {})
        self.keep_fresh = KeepLoginFresh([self.store], flavors, self, FakeClock(0))
        self.asked, self.fault = [], None
        self.reached, self.answer = asyncio.Event(), asyncio.Event()
        self.answer.set()

    async def refresh(self, flavor, refresh_token):
        self.asked.append(flavor.issuer)
        self.reached.set()
        await asyncio.sleep(0)
        await self.answer.wait()
        if self.fault:
            raise self.fault
        count = len(self.asked)
        return IssuedTokens(f"access-{count}", f"refresh-{count}", expires_at=3_600_000)


@pytest.mark.parametrize(("seconds_left", "token"), [(300, "access-0"), (299, "access-1")])
async def test_a_token_is_renewed_in_its_last_five_minutes(seconds_left, token):
    assert (await World(seconds_left).keep_fresh()).access_token == token


async def test_callers_with_the_same_refused_token_share_one_refresh():
    world = World(3000)
    logins = await asyncio.gather(*(world.keep_fresh("access-0") for _ in range(5)))
    logins.append(await world.keep_fresh("access-0"))
    assert {login.access_token for login in logins} == {"access-1"}
    assert len(world.asked) == 1


@pytest.mark.parametrize(
    ("fault", "key", "value"),
    [(None, "refreshToken", "refresh-1"), (LoginExpired("No."), "needsLogin", True)],
)
async def test_a_cancel_holds_the_lock_until_the_answer_is_saved(fault, key, value):
    world = World(0)
    world.fault = fault
    world.answer.clear()
    caller = asyncio.create_task(world.keep_fresh())
    await world.reached.wait()
    for _ in range(3):
        caller.cancel()
        await asyncio.sleep(0)
    assert world.store.locked().locked()
    world.answer.set()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert world.store.written()["chatgpt"][key] == value
    assert not world.store.locked().locked()


async def test_a_token_with_time_left_serves_while_the_issuer_is_down():
    world = World(60)
    world.fault = CallFailed("network", "Down.")
    assert (await world.keep_fresh()).access_token == "access-0"
    with pytest.raises(CallFailed, match="Down"):
        await world.keep_fresh("access-0")
    assert "needsLogin" not in world.store.written()["chatgpt"]


async def test_an_ended_login_is_not_tried_again():
    world = World(3000, needs_login=True)
    with pytest.raises(LoginExpired, match="ama auth login chatgpt"):
        await world.keep_fresh()
    world.store.save({"chatgpt": None})
    with pytest.raises(ModelError, match="not signed in"):
        await world.keep_fresh()
    assert world.asked == []


async def test_a_refresh_token_goes_only_to_the_issuer_that_gave_it():
    world = World(0, issuer="https://first.example")
    await world.keep_fresh()
    assert world.asked == ["https://first.example"]
