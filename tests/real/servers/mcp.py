"""Real MCP servers, and the official conformance suite."""

from pathlib import Path

from tests.real.servers.install import installed, make_venv, run

NPM_PACKAGES = (
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/conformance@0.2.0-alpha.12",
)
GIT_SERVER = "mcp-server-git==2026.10.19"


def npm_program(name: str) -> Path:
    def install(folder: Path) -> None:
        run("npm", "install", "--ignore-scripts", "--prefix", folder, *NPM_PACKAGES)

    return installed("mcp-npm", " ".join(NPM_PACKAGES), install) / "node_modules" / ".bin" / name


def git_server() -> Path:
    folder = installed("mcp-git", GIT_SERVER, lambda folder: make_venv(folder, GIT_SERVER))
    return folder / "bin" / "mcp-server-git"
