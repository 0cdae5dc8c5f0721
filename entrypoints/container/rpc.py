from typing import TYPE_CHECKING

from dependency_injector import containers, providers

if TYPE_CHECKING:
    from ama.adapters.sessions.json_schema import JsonShapes


def _json_shapes() -> "JsonShapes":
    from ama.adapters.sessions.json_schema import JsonShapes

    return JsonShapes()


class RpcSchemaWiring(containers.DeclarativeContainer):
    json_shapes = providers.Factory(_json_shapes)
