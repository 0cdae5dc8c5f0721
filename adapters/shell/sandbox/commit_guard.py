"""Keeps git from committing a file that the sandbox made it leave behind.

A checkout that cannot replace a file still moves the branch and the index, and may exit with 0.
The old file then looks like an edit, and committing it would undo the branch's own version. So
git gets a hook that refuses such a commit: `reference-transaction`, which even runs with
`--no-verify`.
"""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ama.adapters.files import change_stamp, write_atomically
from ama.adapters.shell.sandbox.environment import git_setting
from ama.adapters.shell.sandbox.git import git_folder

# Both Python and sed read this. The output would not do, as a command may mute git's errors.
# "unable to rmdir" is about a submodule's folder, which git leaves without a sandbox too.
_LEFT_IN_TRACE = (
    "^error (unable to (unlink old|unlink|create file|create symlink)"
    "|cannot (rmdir|create directory at)|failed to remove) '?(.*[^'])'?: [^:]*$"
)
_MOST_TRACE_BYTES = 16_000_000
_HOOK = "reference-transaction"
# The repository's own hooks see git's settings without the one that leads here.
_RUN_OWN = 'GIT_CONFIG_COUNT=$AMA_GIT_CONFIG_COUNT exec {hook} "$@"\n'
# A rebase runs this several times for each commit, so the usual case starts only `sed`.
_CHECK = r"""
blob() { git rev-parse -q --verify "$1:$name"; }
on_disk() {
    if [ -L "$name" ]; then printf %s "$(readlink "./$name")" | git hash-object --stdin
    elif [ -f "$name" ]; then git hash-object -- "$name"; fi
}
# What was never committed is someone's edit, which a stash, say, could not take away.
was_committed() {
    for commit in $(git rev-list -g HEAD --; git rev-parse --branches); do
        printf '%s\n' "$commit:$name"
    done | git cat-file --batch-check='%(objectname)' | grep -qx "$stale"
}
# Whether the commit $1 has changed the file since $2, to something other than what is on disk.
brings() {
    git rev-parse -q --verify "$1" >/dev/null &&
        [ "$(blob "$1")" != "$stale" ] && [ "$(blob "$1")" != "$(blob "$2")" ]
}
merges() { brings "$1" "$(git merge-base HEAD "$1")"; }
squashed() { sed -n '/^commit /{s///p;q;}' "$(git rev-parse --git-path SQUASH_MSG)"; }
git_wanted_another() {
    git rev-parse -q --verify HEAD >/dev/null || return
    [ "$(blob HEAD)" != "$stale" ] || merges MERGE_HEAD || merges "$(squashed)" ||
        brings CHERRY_PICK_HEAD CHERRY_PICK_HEAD^ || brings REBASE_HEAD REBASE_HEAD^
} 2>/dev/null
check() {
    while read -r old new ref; do
        case $ref in HEAD | refs/heads/* | refs/stash) ;; *) continue ;; esac
        {
            [ ! -s "$listed" ] || cat "$listed"
            LC_ALL=C exec sed -nE "s/$pattern/\\4/p" "${GIT_TRACE2%-*}"-*
        } 2>/dev/null | while IFS= read -r name; do
            # A "/" marks a file that was left missing. Git may have made it since.
            case $name in /*) name=${name#/}; [ ! -e "$name" ] || continue ;; esac
            [ "$(git rev-list -1 "$new" --not --all --reflog 2>/dev/null)" ] || break
            stale=$(on_disk)
            [ "$(blob "$new")" = "$stale" ] && git_wanted_another || continue
            [ -z "$stale" ] || was_committed || continue
            printf '%s\n' "Not committed: the sandbox kept git from updating $name, so this \
would record a change to it that nobody made. Unstage it with git restore --staged, or put it \
right outside the sandbox." >&2
            exit 1
        done || return
    done
}
"""
_ALONE = '[ "$1" != prepared ] || check\n'
_BEFORE_OWN = r"""updates=$(cat)
[ "$1" != prepared ] || printf '%s\n' "$updates" | check || exit
printf '%s\n' "$updates" | """


def left_in(trace: Path) -> list[str]:
    """The files that git's trace says it could not change, each from its repository's top."""
    with suppress(OSError):
        if os.path.isfile(trace):
            with trace.open("rb") as file:
                events = os.fsdecode(file.read(_MOST_TRACE_BYTES))
            matches = (re.match(_LEFT_IN_TRACE, line) for line in events.split("\n"))
            return [found[4] for found in matches if found]
    return []


class CommitGuard:
    """A file counts as left behind until someone changes it, also in later sessions."""

    def __init__(self, folder: Path, record: Path) -> None:
        """Commands must be able to read `folder`."""
        self._folder = folder
        self._record = record
        self._list = folder / "left-behind"
        self._tops: list[str] = []
        self._settings: dict[tuple[str, ...], Path] = {}

    def variables(self, environ: Mapping[str, str], hooks: Mapping[str, str]) -> dict[str, str]:
        """What makes git use the guard. `hooks` has each repository's top and folder of hooks."""
        self._tops = list(hooks)
        self.note(())
        added = {"AMA_GIT_CONFIG_COUNT": environ.get("GIT_CONFIG_COUNT") or "0"}
        for top, folder in hooks.items():
            if settings := self._settings_for(folder):
                # Only for this repository, and not for those that a command's tests make.
                place = re.sub(r"[\\*?\[]", r"\\\g<0>", str(git_folder(os.path.join(top, ".git"))))
                key = f"includeIf.gitdir:{place}.path".replace("\n", "?")
                added |= git_setting({**environ, **added}, key, str(settings))
        return added

    def note_trace(self, trace: Path) -> None:
        if names := left_in(trace):
            self.note(os.path.join(top, name) for top in self._tops for name in names)

    def note(self, paths: Iterable[str]) -> None:
        """Add these paths, and forget those that have changed since they were added."""
        known: dict[str, int | None] = {}
        with suppress(FileNotFoundError, ValueError):
            known = json.loads(self._record.read_bytes())
        left = {path: stamp for path, stamp in known.items() if change_stamp(path) == stamp}
        left |= {path: change_stamp(path) for path in paths}
        names = (
            ("/" if stamp is None else "") + os.path.relpath(path, top) + "\n"
            for top in self._tops
            for path, stamp in left.items()
            if path.startswith(top + os.sep)
        )
        if left or self._list.exists():
            write_atomically(self._list, os.fsencode("".join(names)))
        if left != known:
            self._record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._record, json.dumps(left).encode())

    def _settings_for(self, own: str) -> Path | None:
        """A config file that names a folder with the guard, and hooks that run those in `own`."""
        names: list[str] = []
        with suppress(OSError):
            listed = (name for name in sorted(os.listdir(own)) if "." not in name)
            names = [name for name in listed if os.access(os.path.join(own, name), os.X_OK)]
        if (key := (own, *names)) not in self._settings:
            folder = self._folder / f"hooks-{os.urandom(4).hex()}"
            self._settings[key] = self._write_hooks(folder, own, names)
        folder = self._settings[key]
        # Where programs cannot run from the temporary folder, git would skip every hook.
        return folder / ".config" if os.access(folder / _HOOK, os.X_OK) else None

    def _write_hooks(self, folder: Path, own: str, names: list[str]) -> Path:
        scripts = {n: _RUN_OWN.format(hook=shlex.quote(os.path.join(own, n))) for n in names}
        given = f"listed={shlex.quote(str(self._list))} pattern={shlex.quote(_LEFT_IN_TRACE)}"
        then = _BEFORE_OWN + scripts[_HOOK] if _HOOK in scripts else _ALONE
        scripts[_HOOK] = given + _CHECK + then
        folder.mkdir()
        for name, script in scripts.items():
            (folder / name).write_bytes(os.fsencode(f"#!/bin/sh\n{script}"))
            (folder / name).chmod(0o700)
        quoted = json.dumps(str(folder), ensure_ascii=False)
        (folder / ".config").write_bytes(os.fsencode(f"[core]\nhooksPath = {quoted}\n"))
        return folder
