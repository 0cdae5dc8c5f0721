"""Shell completion. Importing this costs nothing: every command that takes a model does."""

from contextlib import suppress

from ama.domain.errors import AmaError


def complete_model(incomplete: str) -> list[str]:
    """Model references that start so. A broken config gives none, and prints nothing."""
    from ama.container.launch import Launch
    from ama.container.models import ModelsWiring

    with suppress(AmaError, OSError):
        wiring = ModelsWiring(launch=Launch())
        return wiring.list_models().references(incomplete)
    return []
