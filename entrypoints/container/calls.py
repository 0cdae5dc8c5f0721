from dependency_injector import providers

from ama.application.call_model import CallModel
from ama.container.base import BaseWiring
from ama.container.models import ModelsWiring
from ama.container.wire import WireWiring


class CallsWiring(ModelsWiring):
    call_model = providers.Singleton(
        CallModel,
        WireWiring.gateway,
        ModelsWiring.credentials,
        WireWiring.retrier,
        BaseWiring.clock,
        BaseWiring.secrets,
    )
