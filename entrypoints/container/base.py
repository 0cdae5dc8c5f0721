from dependency_injector import containers, providers

from ama.application.ports.clock import Clock
from ama.container.launch import Launch
from ama.domain.secrets import Secrets


def _clock() -> Clock:
    from ama.adapters.clock import SystemClock

    return SystemClock()


class BaseWiring(containers.DeclarativeContainer):
    launch = providers.Dependency(instance_of=Launch)
    clock = providers.Singleton(_clock)
    secrets = providers.Singleton(Secrets)
