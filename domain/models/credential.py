from collections.abc import Mapping
from dataclasses import field
from typing import Literal

from ama.domain.value import value

KeySource = Literal["cli", "auth-file", "config", "env", "oauth", "none"]


@value
class Credential:
    secret: str | None = field(default=None, repr=False)
    """None for a server that needs no key."""
    source: KeySource = "none"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent beside the key, such as the account that a login belongs to."""
