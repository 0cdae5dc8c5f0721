import os
import signal

import pytest
from hypothesis import settings

from tests.support.command import Ama

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("long", derandomize=True, deadline=None, database=None, max_examples=5000)
settings.load_profile("long" if os.environ.get("AMA_TEST_LONG") else "quick")


def pytest_configure():
    """Under nohup or in a background job, a child would inherit "ignore"; a handler, it won't."""
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def ama(tmp_path):
    return Ama(tmp_path)


@pytest.fixture
def warnings():
    return []
