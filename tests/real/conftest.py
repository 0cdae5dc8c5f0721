import pytest

from tests.real.servers.issuer import serve_issuer
from tests.real.servers.llama import serve_llama
from tests.real.servers.llmock import serve_llmock
from tests.real.servers.ollama import serve_ollama

# A first run downloads a model, and the model then runs on the CPU.
TIMEOUT_S = 1800


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.timeout(TIMEOUT_S))


@pytest.fixture(scope="session")
def llama():
    with serve_llama() as server:
        yield server


@pytest.fixture(scope="session")
def ollama():
    with serve_ollama() as server:
        yield server


@pytest.fixture(scope="session")
def llmock_server():
    with serve_llmock() as server:
        yield server


@pytest.fixture
def llmock(llmock_server):
    """llmock with no scenario and no past requests."""
    llmock_server.reset()
    return llmock_server


@pytest.fixture(scope="session")
def issuer():
    with serve_issuer() as server:
        yield server
