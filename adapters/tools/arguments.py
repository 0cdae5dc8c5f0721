"""Checks a call's arguments, forgiving what models really send."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ama.domain.errors import ToolError
from ama.domain.secrets import MASK
from ama.domain.text import well_formed


class ToolArguments(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, raw: Any) -> Any:
        if not isinstance(raw, Mapping):
            return raw
        tidy = {
            name: well_formed(value) if isinstance(value, str) else value
            for name, value in raw.items()
            if value is not None
        }
        for habit, name in _HABITS.items():
            if habit in tidy:
                tidy.setdefault(name, tidy[habit])
        return tidy

    @classmethod
    def parse(cls, raw: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(dict(raw))
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
                for fault in error.errors()[:5]
            )
            raise ToolError(f"Invalid arguments. {'; '.join(faults)}.") from error


def refuse_mask(text: str) -> None:
    if MASK in text:
        raise ToolError(
            f"{MASK} stands for a secret that you cannot see; writing it would destroy the real "
            "value. Use edit on the text around it."
        )


# Names that models bring along from other agents.
_HABITS = {"file_path": "path", "old_string": "oldText", "new_string": "newText"}
