import pytest

from tests.support.live import relay_config
from tests.support.relay import Relay


@pytest.fixture
def relay(ama):
    with Relay() as running:
        ama.configure(**relay_config(running), permission={"mode": "full-auto"})
        yield running
    assert running.rejections == []
