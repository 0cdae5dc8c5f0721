import asyncio
import os
from collections.abc import Callable, Sequence

from ama.application.ports.tools import ImageLoader
from ama.domain.conversation.messages import Image
from ama.domain.models.model import Model
from ama.domain.value import value


@value
class LoadImages:
    """Reads files or bytes as images that fit a model, in a thread so that sessions go on."""

    loader: Callable[[], ImageLoader]
    """Called only if there is an image, as the loader is slow to import."""

    async def __call__(
        self, images: Sequence[str | os.PathLike[str] | bytes], model: Model
    ) -> tuple[Image, ...]:
        def load_all(loader: ImageLoader) -> tuple[Image, ...]:
            return tuple(
                loader.fit(each, model)
                if isinstance(each, bytes)
                else loader.load(os.fspath(each), model)
                for each in images
            )

        return await asyncio.to_thread(load_all, self.loader()) if images else ()
