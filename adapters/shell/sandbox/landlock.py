"""Closes the Unix sockets outside the sandbox, which a read-only mount leaves open.

Landlock forbids mounting, so it must be applied inside bubblewrap, just before the command. Perl
does that in 2 ms; starting Python would cost more than the rest of the sandbox together.
"""

import ctypes
from collections.abc import Sequence

VARIABLES = {"PERL_BADLANG": "0"}
"""Keeps Perl from complaining of a missing locale."""

_CREATE_RULESET = 444  # This call and the next two have one number on all common processors.
_ASK_VERSION = 1
_FIRST_VERSION_WITH_SOCKETS = 9
_SCRIPT = r"""
my ($scoped, $count) = splice @ARGV, 0, 2;
my ($refer, $resolve_unix) = (1 << 13, 1 << 16);
my $handled = pack "QQQ", $refer | $resolve_unix, 0, $scoped;
my $ruleset = syscall 444, $handled, length $handled, 0;
$ruleset >= 0 or die "landlock: $!\n";
for my $path (splice @ARGV, 0, $count) {
    open my $folder, "<", $path or next;
    my $rule = pack "Ql", $refer | $resolve_unix, fileno $folder;
    syscall(445, $ruleset, 1, $rule, 0) == 0 or die "landlock: $path: $!\n";
}
syscall(446, $ruleset, 0) == 0 or die "landlock: $!\n";
exec { $ARGV[0] } @ARGV or die "landlock: $ARGV[0]: $!\n";
"""


def guards_sockets() -> bool:
    """Whether this kernel's Landlock has rules for Unix sockets."""
    version: int = ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    return version >= _FIRST_VERSION_WITH_SOCKETS


def wrap(
    perl: str, argv: Sequence[str], folders: Sequence[str], *, shares_network: bool
) -> list[str]:
    """Arguments that run `argv` with no Unix sockets but its own and those in `folders`."""
    # Abstract sockets belong to a network, so a private one has closed them already.
    closes_abstract = str(int(shares_network))
    return [perl, "-e", _SCRIPT, closes_abstract, str(len(folders)), *folders, *argv]
