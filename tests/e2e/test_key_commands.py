import os

import pytest

from ama.adapters.auth.key_command import run_key_command
from ama.container import Container
from ama.domain.errors import AmaError
from ama.domain.secrets import MASK

ENV = {"PATH": os.environ["PATH"], "VAULT": "from-the-vault"}


async def test_a_command_prints_the_key():
    assert await run_key_command("echo $VAULT", ENV) == "from-the-vault\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo $VAULT; echo $VAULT >&2; exit 3", "status 3"),
        ("sleep 60 & wait", "did not finish in 0.5 s"),
        ("yes $VAULT", "more than 64 KB"),
    ],
)
async def test_a_failing_command_is_stopped_and_never_quoted(command, cause):
    with pytest.raises(AmaError, match=cause) as failure:
        await run_key_command(command, ENV, timeout_s=0.5)
    assert "vault" not in failure.value.message.lower()


async def test_the_flag_serves_one_provider_and_every_held_key_is_masked(ama):
    ama.configure(providers={"hub": {"baseUrl": "https://relay.example", "apiKey": "$HUB"}})
    ama.env |= {"HUB": "hub-key-0123456789", "GROQ_API_KEY": "groq-key-0123456789\n"}
    wiring = Container(ama.launch(model="grok-4.7", api_key="flag-key-0123456789"))
    resolve, credentials = wiring.models.resolve_model(), wiring.models.credentials()

    held = ["hub-key-0123456789", "groq-key-0123456789", "flag-key-0123456789"]
    wiring.models.mask_held_keys()()
    assert [wiring.shared.secrets().mask(key) for key in held] == [MASK] * 3
    assert (await credentials.for_model(resolve("xai/grok-4.5"))).source == "cli"
    assert (await credentials.for_model(resolve("hub/m"))).secret == held[0]
