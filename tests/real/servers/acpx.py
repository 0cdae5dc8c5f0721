"""The headless ACP client `acpx`, and the protocol's own JSON Schema."""

import json
from pathlib import Path

from tests.real.servers.install import from_conda, installed, run

NODE = "nodejs=26"
PACKAGES = ("acpx@0.19.1", "@agentclientprotocol/sdk@2.14.0")


def _modules() -> Path:
    def install(folder: Path) -> None:
        run("npm", "install", "--ignore-scripts", "--prefix", folder, *PACKAGES)

    return installed("acpx", " ".join(PACKAGES), install) / "node_modules"


def acpx_command() -> list[Path]:
    """It needs a newer Node than many systems have."""
    return [from_conda("node", NODE) / "node", _modules() / ".bin" / "acpx"]


def published_schema(*, stable: bool) -> dict:
    folder = _modules() / "@agentclientprotocol" / "sdk" / "schema" / "v1"
    return json.loads((folder / ("schema.json" if stable else "schema.unstable.json")).read_text())
