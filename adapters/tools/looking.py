"""Checks a command that seems only to look against the files and repository that it would meet."""

import asyncio
import glob
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from ama.adapters.shell.process import MAX_CAPTURE_BYTES, capture
from ama.domain.globs import is_within
from ama.domain.permissions.action import Action, Verdict
from ama.domain.permissions.looking import Look, look_of, split_commands

MAX_FILES = 20_000
_TIMEOUT_S = 5
# The settings that a repository may hold. Any other might name a program.
_PLAIN_SETTINGS = (
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf"
    r"|precomposeunicode|eol|hookspath|editor|sparsecheckout(cone)?)"
    r"|extensions\.(objectformat|worktreeconfig|refstorage)|lfs\.repositoryformatversion"
    r"|remote\..+\.(url|pushurl|fetch|tagopt|gh-resolved)|(commit|tag)\.gpgsign"
    r"|(alias|branch|color|gc|init|maintenance|pull|push|rebase|rerere|user)\..+"
)
# Even as the user's own, these make git run the repository's programs or print further files.
_WIDENING_SETTINGS = r"core\.fsmonitor|diff\.submodule|log\.(follow|diffmerges|showsignature)"
_SUMMARIES = r"-s|--(no-patch|stat|shortstat|numstat|name-only|name-status)"
_PATCHES = r"-p|--patch|-U\d+"
_LAYOUT = rf"{_SUMMARIES}|{_PATCHES}|-[wb]|--(oneline|decorate|format=.*|pretty=.*)"


class _Doubt(Exception):
    """The command may do more than look. The verdict, if there is one, says how."""

    def __init__(self, verdict: Verdict | None = None) -> None:
        self.verdict = verdict


async def check_looking(
    command: str, root: str, environ: Mapping[str, str], judge: Callable[[Action], Verdict]
) -> Verdict | None:
    """`allow` if the command only looks, `ask` if something here is in the way, or else None."""
    moves, commands = split_commands(command) or ([], [])
    if not commands or (moves and environ.get("CDPATH")):
        return None
    folder = os.path.realpath(os.path.join(root, *moves))
    place = _Place(os.path.realpath(root), folder, environ, judge)
    try:
        if not (os.path.isdir(folder) and os.access(folder, os.X_OK)):
            return None
        for words in commands:
            look = await asyncio.to_thread(look_of, words, partial(glob.glob, root_dir=folder))
            if look is None:
                return None
            await place.check(look)
    except _Doubt as doubt:
        return doubt.verdict
    except OSError:
        return None
    return Verdict("allow")


@dataclass(eq=False, repr=False)
class _Place:
    """The folder that a command runs in. Its checks raise _Doubt."""

    root: str
    folder: str
    environ: Mapping[str, str]
    judge: Callable[[Action], Verdict]

    async def check(self, look: Look) -> None:
        self._require_installed(look.name.split()[0])
        if look.reads != "nothing":
            await self._require_readable((".", *look.paths, *look.late_options))
        if look.name == "rg":
            await self._require_readable(await self._files_of_rg(look))
        elif look.is_recursive:
            await self._require_readable(self._files_of_grep(look))
        if look.name.startswith("git "):
            top = await self._require_plain_repository()
            if look.reads == "git":
                # A file in the history is not where today's link of that name leads.
                printed = await self._printed_files(look, top)
                await self._require_readable(printed, os.path.normpath)

    def _require_installed(self, program: str) -> None:
        """A program in the working folder is the project's, whatever its name."""
        path = self.environ.get("PATH", os.defpath)
        folders = (os.path.join(self.folder, each) for each in path.split(os.pathsep))
        found = shutil.which(program, path=os.pathsep.join(folders))
        if found and any(is_within(each, self.root) for each in (found, os.path.realpath(found))):
            raise _Doubt

    async def _require_readable(
        self, paths: Iterable[str], resolve: Callable[[str], str] = os.path.realpath
    ) -> None:
        def check() -> None:
            for count, path in enumerate(paths):
                if count > MAX_FILES:
                    raise _Doubt
                target = resolve(os.path.join(self.folder, path))
                if self.judge(Action("read", "read", target)).decision != "allow":
                    shown = target.removeprefix(os.path.join(self.root, ""))
                    raise _Doubt(Verdict("ask", "prints_guarded", shown))

        await asyncio.to_thread(check)

    async def _files_of_rg(self, look: Look) -> list[str]:
        """What it would open, as rg itself says: it passes over hidden and ignored files."""
        filters = (each for each in look.options if each.startswith(("-g", "-t")))
        words = [word for each in filters for word in (each[:2], each[2:])]
        listed = await self._run(("rg", "--files", "-0", *words, *look.paths), worst_code=1)
        return listed.split("\0")[:-1]

    def _files_of_grep(self, look: Look) -> Iterator[str]:
        """All that a recursive grep might open. It follows no link in a tree."""
        wanted = look.values("--include=")
        if not wanted or not all(re.fullmatch(r"[\w.*-]+", each) for each in wanted):
            wanted = ["*"]
        skipped = [each for each in look.values("--exclude-dir=") if re.fullmatch(r"[\w.-]+", each)]
        for start in look.paths or (".",):
            for folder, folders, names in os.walk(os.path.join(self.folder, start)):
                folders[:] = (each for each in folders if each not in skipped)
                for name in names:
                    path = os.path.join(folder, name)
                    fits = any(fnmatchcase(s, each) for each in wanted for s in (name, path))
                    if fits and not os.path.islink(path):
                        yield path

    async def _require_plain_repository(self) -> str:
        """Returns its top folder. The settings come first: even `ls-files` obeys them."""
        fields = (await self._git("config", "-lz", "--show-scope", "--show-origin")).split("\0")
        for scope, origin, setting in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            key, _, given = setting.partition("\n")
            in_root = origin.startswith("file:") and is_within(origin[5:], self.root)
            is_repositorys = in_root or scope not in ("system", "global", "command")
            if (is_repositorys and not re.fullmatch(_PLAIN_SETTINGS, key)) or (
                re.fullmatch(_WIDENING_SETTINGS, key) and given != "false"
            ):
                raise _Doubt(Verdict("ask", "git_setup", key))
        top = (await self._git("rev-parse", "--show-toplevel")).removesuffix("\n")
        # `status` and `diff` refresh the index, which runs this hook.
        hook = await self._git("-C", top, "rev-parse", "--git-path", "hooks/post-index-change")
        if os.path.lexists(os.path.join(top, hook := hook.removesuffix("\n"))):
            raise _Doubt(Verdict("ask", "git_setup", hook))
        # They also enter each submodule, which has settings and hooks of its own.
        index = await self._git("-C", top, "ls-files", "-z", "--stage")
        for name in re.findall(r"(?:^|\0)160000 [^\t]*\t([^\0]*)", index):
            if os.path.lexists(os.path.join(top, name, ".git")):
                raise _Doubt(Verdict("ask", "git_setup", f"{name}/.git"))
        return top

    async def _printed_files(self, look: Look, top: str) -> list[str]:
        """The files whose lines `git diff`, `log` or `show` would print, as git itself says."""
        verb = look.name.split()[1]
        if verb == "show" and len(look.operands) == 1 and ":" in look.operands[0]:
            return [await self._committed_file(look.operands[0], top)]
        for path in look.paths:
            # With a path outside the repository, `git diff` compares any two folders.
            is_inside = is_within(os.path.normpath(os.path.join(self.folder, path)), top)
            if ":" in path or not is_inside:
                raise _Doubt
        await self._require_commits(look.operands)

        def has(pattern: str) -> bool:
            return any(re.fullmatch(pattern, each) for each in look.options)

        if not has(_PATCHES) and (verb == "log" or has(_SUMMARIES)):
            return []
        if has("--graph"):  # It draws among the names, and without it other commits are chosen.
            raise _Doubt
        kept = [each for each in look.options if not re.fullmatch(_LAYOUT, each)]
        kept += {"diff": [], "log": ["--format="], "show": ["--format=", "-m"]}[verb]
        listing = ("--name-only", "-z", "--no-renames", "--no-relative")
        names = await self._git(verb, *kept, *listing, *look.operands)
        return [os.path.join(top, name) for name in dict.fromkeys(names.split("\0")) if name]

    async def _committed_file(self, operand: str, top: str) -> str:
        revision, _, path = operand.partition(":")
        if not re.fullmatch(r"[\w/~^.-]+", revision) or ".." in operand or path.startswith("./"):
            raise _Doubt
        await self._require_commits([revision])
        return os.path.join(top, path)

    async def _require_commits(self, operands: Iterable[str]) -> None:
        """A file's own hash, or a tag on it, would print the file without its name."""
        if hashes := await self._git("rev-parse", "--revs-only", *operands):
            listed = hashes.replace("^", "").encode()
            kinds = await self._git("cat-file", "--batch-check=%(objecttype)", stdin=listed)
            if set(kinds.split()) != {"commit"}:
                raise _Doubt

    async def _git(self, *arguments: str, stdin: bytes | None = None) -> str:
        return await self._run(("git", *arguments), stdin=stdin)

    async def _run(
        self, argv: Sequence[str], *, stdin: bytes | None = None, worst_code: int = 0
    ) -> str:
        ran = await capture(
            argv, cwd=self.folder, environ=self.environ, timeout_s=_TIMEOUT_S, stdin=stdin
        )
        if ran.timed_out or not 0 <= ran.code <= worst_code or len(ran.stdout) >= MAX_CAPTURE_BYTES:
            raise _Doubt
        return os.fsdecode(ran.stdout)
