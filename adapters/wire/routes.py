"""How a request reaches its host: directly, or through a proxy."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ama.domain.models.failure import CallFailed
from ama.domain.phrase import phrase
from ama.domain.text import is_url

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def is_loopback(host: str) -> bool:
    if address := _address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def is_local(host: str) -> bool:
    """On this machine or its own network."""
    address = _address(host)
    return is_loopback(host) or (address.is_private if address else host.endswith(".local"))


def may_charge(host: str, headers: Mapping[str, str]) -> bool:
    """Whether a server that runs its own models may be a paid one: it is remote, and gets a key."""
    return bool(headers) and not is_local(host)


def proxy_for(scheme: str, host: str, port: int | None, environ: Mapping[str, str]) -> str | None:
    port = port or (443 if scheme == "https" else 80)
    exempt = environ.get("no_proxy") or environ.get("NO_PROXY") or ""
    entries = exempt.lower().replace(",", " ").split()
    if is_loopback(host) or any(_covers(entry, host, port) for entry in entries):
        return None
    for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY"):
        if value := environ.get(name, "").strip():
            return _proxy_url(name, value)
    return None


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _covers(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry = entry.removesuffix(f":{port}")
    entry = entry.strip("[]").lstrip("*.")
    if address := _address(host):
        try:
            return address in ip_network(entry, strict=False)
        except ValueError:
            return False
    return host == entry or host.endswith(f".{entry}")


def _proxy_url(variable: str, value: str) -> str:
    url = (value if "://" in value else f"http://{value}").replace("socks://", "socks5://", 1)
    if is_url(url, _PROXY_SCHEMES):
        return url
    # The value stays out of the message: it may hold a password.
    raise CallFailed(
        "network",
        phrase(
            "{variable} is no proxy address. Write it as http://host:port or socks5://host:port, "
            "or unset it.",
            variable=variable,
        ),
        retryable=False,
    )
