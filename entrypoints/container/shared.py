from typing import Any

from dependency_injector import containers
from dependency_injector.providers import Dependency, Object, Singleton

from ama.adapters.clock import SystemClock
from ama.adapters.files import create_file
from ama.adapters.wire.http import Http
from ama.container.startup import StartupOptions
from ama.domain.cache.endpoint import Endpoints
from ama.domain.secrets import Secrets


class Shared(containers.DeclarativeContainer):
    """What all folders of one process have in common."""

    startup = Dependency(instance_of=StartupOptions)
    warn = startup.provided.warn
    notify = startup.provided.notify
    environ = startup.provided.environ
    clock = Singleton(SystemClock)
    create_file = Object(create_file)
    secrets = Singleton(Secrets)
    endpoints = Singleton(Endpoints)
    # Override it with an `httpx.AsyncClient` of your own; ama uses it and leaves it open.
    http_client: Object[Any] = Object(None)
    http = Singleton(Http, environ, http_client)
