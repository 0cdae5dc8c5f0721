import base64
import io

from PIL import Image as Pillow

from ama.domain.conversation.messages import Image


def first_frame(gif: Image) -> Image | None:
    """As a PNG; None if the GIF cannot be read."""
    png = io.BytesIO()
    try:
        Pillow.open(io.BytesIO(base64.b64decode(gif.data)), formats=["GIF"]).save(png, "PNG")
    except (OSError, ValueError, Pillow.DecompressionBombError):
        return None
    return Image(base64.b64encode(png.getvalue()).decode(), "image/png")
