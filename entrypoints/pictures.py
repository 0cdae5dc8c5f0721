import asyncio
import os
from collections.abc import Callable, Sequence

from ama.application.ports.images import ImageLoader
from ama.domain.conversation.messages import Image
from ama.domain.models.model import Model


async def load_pictures(
    loader: Callable[[], ImageLoader],
    pictures: Sequence[str | os.PathLike[str] | bytes],
    model: Model,
) -> tuple[Image, ...]:
    """Files or their bytes, fitted to the model without holding up other sessions."""

    def load_all(images: ImageLoader) -> tuple[Image, ...]:
        return tuple(
            images.fit(each, model)
            if isinstance(each, bytes)
            else images.load(os.fspath(each), model)
            for each in pictures
        )

    return await asyncio.to_thread(load_all, loader()) if pictures else ()
