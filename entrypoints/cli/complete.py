"""Shell completion. Importing this costs nothing: every command that takes a model does."""

from contextlib import suppress

from ama.domain.errors import AmaError


def complete_model(incomplete: str) -> list[str]:
    """Model references that start so. A broken config gives none, and prints nothing."""
    from ama.container import Container
    from ama.container.startup import StartupOptions

    with suppress(AmaError, OSError):
        container = Container(StartupOptions())
        return container.models.list_models().references(incomplete)
    return []
