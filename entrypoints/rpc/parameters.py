"""Each command's parameters as a pydantic model, made from its method when first needed."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.alias_generators import to_camel, to_pascal

from ama.domain.errors import UsageError

_MAX_FAULTS = 3


class _Received(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True, frozen=True, defer_build=True)


class SentImage(_Received):
    type: Literal["image"] = "image"
    data: Base64Bytes = Field(strict=False)
    mime_type: str | None = None
    """The bytes decide."""


@cache
def parameters_model(method: Callable[..., Any]) -> type[BaseModel]:
    _, *parameters = inspect.signature(method).parameters.values()
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model(f"{to_pascal(method.__name__)}Command", __base__=_Received, **fields)


def arguments_for(method: Callable[..., Any], command: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(parameters_model(method).model_validate(command))
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            for fault in error.errors(include_input=False)[:_MAX_FAULTS]
        )
        raise UsageError(f"{'; '.join(faults)}. See `ama rpc-schema`.") from None
