from pathlib import Path

from dependency_injector import providers

from ama.application.ports.notices import Warn
from ama.application.ports.sessions import SessionStore
from ama.container.config import ConfigWiring
from ama.domain.secrets import Secrets


def _session_store(root: Path, secrets: Secrets, warn: Warn) -> SessionStore:
    from ama.adapters.sessions.store import FileSessionStore

    return FileSessionStore(root, secrets, warn)


def _unsaved_session_store() -> SessionStore:
    from ama.adapters.sessions.unsaved import UnsavedSessionStore

    return UnsavedSessionStore()


class SessionsWiring(ConfigWiring):
    session_store = providers.Singleton(
        _session_store,
        ConfigWiring.paths.provided.sessions_dir,
        ConfigWiring.secrets,
        ConfigWiring.launch.provided.warn,
    )
    unsaved_session_store = providers.Singleton(_unsaved_session_store)
