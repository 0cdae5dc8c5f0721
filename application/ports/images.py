from typing import Protocol

from ama.domain.conversation.messages import Image
from ama.domain.models.model import Model


class ImageLoader(Protocol):
    """Both methods raise UsageError for a text-only model and for an image that cannot be sent.

    Resizing a large image takes a while: call them in a thread.
    """

    def load(self, path: str, model: Model) -> Image:
        """`path` may start with `~` or be relative to the working folder."""

    def fit(self, data: bytes, model: Model) -> Image:
        """The image within the endpoint's limits; untouched if it already is."""
