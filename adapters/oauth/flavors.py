"""Reading flavors.json, and applying the user's settings to it."""

import json
from collections.abc import Mapping
from pathlib import Path

from ama.adapters.catalog.providers import url_in
from ama.adapters.catalog.rows import Row
from ama.domain.login.flavor import Flavor, Flavors
from ama.domain.settings import ChatGptSettings


def load_flavors(settings: ChatGptSettings, provider: Row, environ: Mapping[str, str]) -> Flavors:
    """The flavors by name. `provider` is the built-in row, so no config can redirect a token."""
    rows = json.loads(Path(__file__).with_name("flavors.json").read_bytes())
    moved = url_in(environ, provider["channelUrlEnv"])
    flavors = {}
    for name, row in rows.items():
        chosen = {
            "issuer": (settings.issuer or row["issuer"]).rstrip("/"),
            "client_id": settings.client_id or row["client_id"],
            "ports": tuple(settings.redirect_ports or row["ports"]),
            "originator": row.get("originator") and (settings.originator or row["originator"]),
            "backend_url": (moved or provider["channels"][name]["baseUrl"]).rstrip("/"),
        }
        flavors[name] = Flavor(name, **row | chosen)
    return flavors
