"""Web addresses, as users write them and as ama may show them."""

from urllib.parse import urlsplit


def is_url(text: str, schemes: tuple[str, ...] = ("http", "https")) -> bool:
    try:
        parts = urlsplit(text)
        reachable = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and text.isprintable() and " " not in text


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def shown(url: str) -> str:
    """The address without what may be secret in it: its user, password and query."""
    scheme, slashes, rest = url.partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return scheme + slashes + authority.rpartition("@")[2] + slash + path
