"""How large an image, and a request with images, may be. Bytes are counted after base64."""

from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.units import MB

MAX_SIDE_PX = 8000
MAX_FILE_MB = 100
MAX_MEGAPIXELS = 200

_IMAGE_MB_BY_HOST = {
    "api.anthropic.com": 10,
    "api.openai.com": 20,
    "generativelanguage.googleapis.com": 20,
}


def max_image_bytes(model: Model) -> int:
    return _IMAGE_MB_BY_HOST.get(model.host, 5) * MB


def max_request_bytes(model: Model) -> int:
    return (32 if model.api == "anthropic-messages" else 20) * MB


def max_image_count(model: Model) -> int:
    if model.api != "anthropic-messages":
        return 1500
    return 600 if (model.context_window or 0) > 200_000 else 100


def base64_bytes(raw_bytes: int) -> int:
    return (raw_bytes + 2) // 3 * 4


def require_image_input(model: Model) -> None:
    if not model.accepts_images:
        raise UsageError(f"{model.ref} does not accept images. Switch to a model that does.")
