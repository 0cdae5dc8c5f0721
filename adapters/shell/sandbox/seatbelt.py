"""The sandbox on macOS: `sandbox-exec`, with a profile that is written for each command."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ama.adapters.shell.sandbox.layout import Layout

_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow system-socket (socket-domain AF_UNIX))"""
_NETWORK = """(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SecurityServer" "com.apple.trustd.agent"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))"""
_WRITABLE = "(allow file-read* file-write* network-bind network-outbound (subpath {0}))"
_READ_ONLY = "(allow file-read* (subpath {0})) (deny file-write* (subpath {0}))"
_HIDDEN = "(deny file-read-data file-write* (subpath {0}))"
_PINNED = "(deny file-write-unlink (literal {0}))"


class Seatbelt:
    """macOS has no private network, so without `network` even loopback is closed."""

    name = "sandbox-exec"

    def __init__(self, *, network: bool) -> None:
        self._base = [_BASE, _NETWORK] if network else [_BASE]

    def wrap(self, argv: Sequence[str], cwd: str, layout: Layout) -> list[str]:
        by_path = {
            **dict.fromkeys((layout.temp, *layout.writable), _WRITABLE),
            **dict.fromkeys(layout.read_only, _READ_ONLY),
            **dict.fromkeys(layout.hidden, _HIDDEN),
        }
        around = {str(parent) for path in by_path for parent in Path(path).parents}
        # The last rule that matches decides, so a folder comes before what is in it.
        rules = [*sorted(by_path.items()), *((folder, _PINNED) for folder in sorted(around))]
        # Paths go in as parameters, so that no name can be read as part of the profile.
        lines = (rule.format(f'(param "P{at}")') for at, (_, rule) in enumerate(rules))
        parameters = (f"-DP{at}={path}" for at, (path, _) in enumerate(rules))
        profile = "\n".join((*self._base, *lines))
        return ["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--", *argv]

    def variables(self, layout: Layout) -> Mapping[str, str]:
        return {"TMPDIR": layout.temp + os.sep}

    def close(self) -> None:
        """It keeps nothing between commands."""
