import pytest

from tests.support.bench import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def secret(bench):
    value = "sk-live-0123456789abcdefghij"
    bench.wiring.shared.secrets().add(value)
    return value
