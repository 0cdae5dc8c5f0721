"""Real MCP servers, and the official conformance suite."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.real.servers.install import from_conda, installed, make_venv, run
from tests.real.servers.process import serving
from tests.support.ports import free_port

NPM_PACKAGES = (
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/conformance@0.2.0-alpha.12",
)
# GitPython 3.3 needs git 2.52, which is newer than many systems have.
GIT_SERVER = ("mcp-server-git==2026.10.19", "gitpython==3.2.1")


def npm_program(name: str, packages: tuple[str, ...] = NPM_PACKAGES) -> list[str]:
    """The command that runs it. The conformance suite needs a newer Node than many systems have."""

    def install(folder: Path) -> None:
        run("npm", "install", "--ignore-scripts", "--prefix", folder, *packages)

    group = "mcp-npm" if packages == NPM_PACKAGES else "mcp-npm-more"
    folder = installed(group, " ".join(packages), install)
    node = from_conda("node", "nodejs=26") / "node"
    return [str(node), str(folder / "node_modules" / ".bin" / name)]


def git_server() -> Path:
    def install(folder: Path) -> None:
        make_venv(folder, *GIT_SERVER)

    folder = installed("mcp-git", " ".join(GIT_SERVER), install)
    return folder / "bin" / "mcp-server-git"


@contextmanager
def serve_everything() -> Iterator[str]:
    """Yields the address of server-everything on streamable HTTP."""
    port, (node, program) = free_port(), npm_program("mcp-server-everything")
    command = [
        node,
        "--import",
        Path(__file__).with_name("loopback.mjs"),
        program,
        "streamableHttp",
    ]
    with serving(command, port, None, env={"PORT": str(port)}) as url:
        yield f"{url}/mcp"
