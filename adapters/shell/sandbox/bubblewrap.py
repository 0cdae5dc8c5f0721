"""The sandbox on Linux: bubblewrap's namespaces, with Landlock for Unix sockets."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ama.adapters.shell.sandbox import landlock
from ama.adapters.shell.sandbox.layout import Layout, SandboxUnavailable, is_under
from ama.domain.globs import is_within
from ama.domain.notice import Notice

_TEMP = "/tmp"
# As root, a command would keep every capability without --cap-drop. Neither --new-session nor
# --die-with-parent is here: with them, a command would miss the TERM that its group is sent.
_ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
# These lead into /run on some systems: the name servers, and NixOS's programs.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system")


class Bubblewrap:
    """Wraps the commands of one session. Unless `network` is set, they share a private one."""

    name = "bubblewrap"

    def __init__(
        self, find: Callable[[str], str | None], environ: Mapping[str, str], *, network: bool
    ) -> None:
        def require(program: str, package: str) -> str:
            if found := find(program):
                return found
            raise SandboxUnavailable(
                Notice("sandbox_missing", {"program": program, "package": package})
            )

        self._bwrap = require("bwrap", "bubblewrap")
        self._network = (
            None if network else _PrivateNetwork(self._bwrap, require("nsenter", "util-linux"))
        )
        self._perl = find("perl") if landlock.guards_sockets() else None
        places = {
            os.path.realpath(each) for each in ("/run", environ.get("XDG_RUNTIME_DIR", "/run"))
        }
        self._socket_folders = sorted(filter(os.path.isdir, places - {_TEMP, "/"}))

    def wrap(self, argv: Sequence[str], cwd: str, layout: Layout) -> list[str]:
        hidden = [*layout.hidden, *self._socket_folders]
        if self._perl:
            own = [_TEMP, "/dev/shm", *layout.writable]
            argv = landlock.wrap(self._perl, argv, own, shares_network=self._network is None)
        else:
            covered = [_TEMP, "/dev", *hidden, *layout.writable]
            hidden += [each for each in _listening_sockets() if not is_under(each, covered)]
        enter = self._network.enter() if self._network else []
        mounts = [*_SYSTEM, *_pins(layout), *_mounts(layout, hidden)]
        return [*enter, self._bwrap, *_ISOLATION, *mounts, "--chdir", cwd, "--", *argv]

    def variables(self, layout: Layout) -> Mapping[str, str]:
        return {"TMPDIR": _TEMP, **(landlock.VARIABLES if self._perl else {})}

    def close(self) -> None:
        if self._network:
            self._network.close()


class _PrivateNetwork:
    """A network with only a loopback device, which lasts as long as one idle process does."""

    def __init__(self, bwrap: str, nsenter: str) -> None:
        self._bwrap = bwrap
        self._nsenter = nsenter
        self._holder: subprocess.Popen[str] | None = None
        self._pid = ""

    def enter(self) -> list[str]:
        """The arguments that start a program in this network."""
        if self._holder is None or self._holder.poll() is not None:
            self._start()
        return [self._nsenter, "-t", self._pid, "-U", "-n", "--preserve-credentials", "--"]

    def close(self) -> str:
        """End the holder, and return the errors that it printed."""
        holder, self._holder = self._holder, None
        return holder.communicate()[1] if holder else ""

    def _start(self) -> None:
        self.close()
        # It waits on a pipe, so it ends with ama, even after `kill -9`.
        flags = ("--dev-bind", "/", "/", "--unshare-user", "--unshare-net")
        self._holder = subprocess.Popen(
            [self._bwrap, *flags, "--", "/bin/sh", "-c", "echo $$; read _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env={},
            text=True,
            start_new_session=True,
        )
        assert self._holder.stdout
        self._pid = self._holder.stdout.readline().strip()
        if not self._pid.isdigit():
            raise SandboxUnavailable(Notice("sandbox_refused", {"error": self.close().strip()}))


def _sources(layout: Layout) -> dict[str, str]:
    """Each writable folder as the command sees it, with the real folder behind it."""
    return {_TEMP: layout.temp} | {folder: folder for folder in layout.writable}


def _mounts(layout: Layout, hidden: Sequence[str]) -> Iterator[str]:
    needed = (
        each if each.startswith("/run/") else os.path.realpath(each) for each in _NEEDED_FROM_RUN
    )
    read_only = [*layout.read_only, *(each for each in needed if each.startswith("/run/"))]
    folders = list(filter(os.path.isdir, hidden))
    mounts: dict[str, tuple[str, ...]] = {
        **{path: ("--bind", source) for path, source in _sources(layout).items()},
        **{path: ("--ro-bind", path) for path in read_only if os.path.exists(path)},
        # A device, which cannot be opened here: nothing can mistake it for an empty file.
        **{path: ("--ro-bind", os.devnull) for path in hidden if os.path.exists(path)},
        **dict.fromkeys(folders, ("--tmpfs",)),
    }
    for path in sorted(mounts):  # A folder comes before what is in it.
        yield from (*mounts[path], path)
    for path in folders:
        if not any(path != other and is_within(path, other) for other in folders):
            yield from ("--remount-ro", path)


def _pins(layout: Layout) -> Iterator[str]:
    """Mounts that keep a command from renaming the folders around a protected or hidden path.

    A mount point cannot be renamed, even if a later mount covers it. `_mounts` covers these, as
    `git mv` and hard links would fail across a visible one.
    """
    sources = _sources(layout)
    around = {
        str(parent)
        for path in filter(os.path.exists, (*layout.writable, *layout.read_only, *layout.hidden))
        for parent in Path(path).parents
    }
    pinned = sorted(
        (each for each in around - sources.keys() if is_under(each, sources)), reverse=True
    )
    for root in sorted(sources):
        inner = [each for each in sources if each != root and is_within(each, root)]
        if own := [each for each in pinned if is_within(each, root) and not is_under(each, inner)]:
            yield from ("--bind", sources[root], root)
            for folder in own:
                yield from ("--tmpfs", folder)


def _listening_sockets() -> set[str]:
    """The files of the Unix sockets that are open on this machine now."""
    with suppress(OSError):
        rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        names = {row.split(maxsplit=7)[-1] for row in rows}
        files = (name for name in names if name.startswith("/") and os.access(name, os.W_OK))
        return {os.path.realpath(name) for name in files if Path(name).is_socket()}
    return set()
