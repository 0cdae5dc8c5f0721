import pytest

from ama.container import Container
from tests.support.chatgpt.user import plan_of
from tests.support.live import Live


@pytest.fixture(params=["siwc", "codex"])
def plan(request, ama):
    with plan_of(ama, request.param) as plan:
        yield plan


@pytest.fixture
def siwc(ama):
    with plan_of(ama, "siwc") as plan:
        yield plan


@pytest.fixture
def codex(ama):
    with plan_of(ama, "codex") as plan:
        yield plan


@pytest.fixture
async def wire(ama, warnings):
    """Builds the login's container on the files as they are at that moment."""
    made = []

    def build(**launch):
        made.append(Container(ama.launch(warn=warnings.append, **launch)))
        return made[-1]

    yield build
    for wiring in made:
        await wiring.shared.http().aclose()


@pytest.fixture
async def live(ama):
    async with Live(ama, skip_s=20) as live:
        yield live
