"""Making sense of an address that somebody pasted."""

import re
from urllib.parse import urlsplit

from ama.domain.errors import UsageError
from ama.domain.models.model import Api

_ENDPOINT = r"/((chat/)?completions|responses|messages|models(/[^/]+:\w+Content)?)$"
_VERSION = r"/v\d+\w*$"


def base_url_of(pasted: str) -> str:
    """The address less a trailing slash and the path of any one endpoint."""
    text = pasted.strip()
    # No message repeats the address before this check: it may hold a key.
    if re.search(r"[?#]|^[^/]*(//)?[^/]*@", text):
        raise UsageError(
            "The address holds a user, a password or a query. Give it without them, as in "
            "https://relay.example/v1; the key comes from stdin or --key-env."
        )
    if not _is_http(text):
        guess = f"https://{text}" if "://" not in text and "." in text else ""
        example = guess if _is_http(guess) else "https://relay.example/v1"
        raise UsageError(f"The address is no http(s) URL. Write it as {example}")
    url = urlsplit(text)
    return f"{url.scheme}://{url.netloc}{re.sub(_ENDPOINT, '', url.path.rstrip('/'))}"


def spellings_of(base_url: str, api: Api) -> list[str]:
    """As it was given, then with the version that people often leave out."""
    if re.search(_VERSION, urlsplit(base_url).path) or api == "anthropic-messages":
        return [base_url]
    return [base_url, base_url + ("/v1beta" if api == "google-generative-ai" else "/v1")]


def origin_of(url: str) -> str:
    """What a key is tied to."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def _is_http(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_host = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return has_host and url.scheme in ("http", "https") and text.isprintable() and " " not in text
