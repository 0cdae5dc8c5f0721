"""The search program for machines without ripgrep. See `search.Query` for what it answers."""

import codecs
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import translate
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

_Ignores = list[tuple[str, GitIgnoreSpec]]
"""Each .gitignore with its folder, innermost first."""

_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "word": "0-9A-Z_a-z",
    "xdigit": "0-9A-Fa-f",
}


def main(job: dict[str, Any]) -> None:
    out = sys.stdout.buffer
    root = job["root"]
    wanted = re.compile("|".join(map(translate, job["file_names"])))
    paths = [root] if os.path.isfile(root) else _walk(root, job["repository"], wanted)
    if job["pattern"] is None:
        out.writelines(os.fsencode(path) + b"\0" for path in paths)
        return
    source = re.escape(job["pattern"]) if job["literal"] else _translated(job["pattern"])
    # Python only warns of set syntax, such as `&&`, that it reads in another way than ripgrep.
    warnings.simplefilter("error", FutureWarning)
    try:
        regex = re.compile(source, re.MULTILINE | (re.IGNORECASE if job["ignore_case"] else 0))
    except (re.error, FutureWarning, OverflowError, RecursionError) as error:
        sys.exit(f"regex parse error: {error}")
    warnings.simplefilter("ignore", FutureWarning)
    # One search of the whole text is quicker, but these anchors would then miss inner lines.
    only_by_line = re.search(r"\\[AZz]|\(\?<?!", source)
    for path in paths:
        text = _text_of(path, job["max_bytes"])
        if text and (only_by_line or regex.search(text)):
            for record in _records(text, regex, job["context"], job["first_match_only"]):
                out.write(os.fsencode(path) + b"\0" + record.encode() + b"\n")
            out.flush()


def _translated(pattern: str) -> str:
    """With the classes such as `[:space:]`, which Python lacks, spelled out inside each set."""

    def spell_out(found: re.Match[str]) -> str:
        return re.sub(r"(?!^)\[:(\w+):]", lambda at: _POSIX_CLASSES.get(at[1], at[0]), found[0])

    return re.sub(r"\\.|\[\^?]?(?:\\.|\[:\w+:]|[^]\\])*+]", spell_out, pattern)


def _walk(root: str, repository: str | None, wanted: re.Pattern[str]) -> Iterator[str]:
    above = [up for up in Path(root).parents if not repository or up.is_relative_to(repository)]
    pending = [(root, [each for up in above for each in _ignores_in(str(up), root)])]
    while pending:
        folder, outer = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue
        ignores = _ignores_in(folder, root) + outer
        for entry in entries:
            if entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                if not _is_ignored(f"{entry.path}/", ignores):
                    pending.append((entry.path, ignores))
            elif (
                entry.is_file(follow_symlinks=False)
                and wanted.match(entry.name)
                and not _is_ignored(entry.path, ignores)
            ):
                yield entry.path


def is_ignored_folder(folder: str) -> bool:
    """Whether a .gitignore of its repository hides the folder."""
    ignores: _Ignores = []
    for above in Path(folder).parents:
        ignores += _ignores_in(str(above), str(above))
        if os.path.exists(above / ".git"):
            break
    return _is_ignored(f"{folder}/", ignores)


def _ignores_in(folder: str, root: str) -> _Ignores:
    file = os.path.join(folder, ".gitignore")
    if not os.path.isfile(file):
        return []
    lines = []
    for line in _text_of(file, 1024 * 1024).split("\n"):
        with suppress(ValueError, re.error):  # Git, too, passes over a line that it cannot read.
            alone = [(folder, GitIgnoreSpec.from_lines([line]))]
            # A search that was sent into an ignored folder is meant to look there.
            if len(root) <= len(folder) or not _is_ignored(f"{root}/", alone):
                lines.append(line)
    return [(folder, GitIgnoreSpec.from_lines(lines))]


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    for folder, spec in ignores:
        verdict = spec.check_file(path[len(folder) :].lstrip(os.sep)).include
        if verdict is not None:
            return verdict
    return False


def _text_of(path: str, max_bytes: int) -> str:
    """Empty for a file that is binary, too large or unreadable."""
    try:
        with open(path, "rb", buffering=0) as file:
            data = file.read() if os.fstat(file.fileno()).st_size <= max_bytes else b""
    except OSError:
        return ""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    return "" if "\0" in text else text.replace("\r\n", "\n")


def _records(text: str, regex: re.Pattern[str], context: int, first_only: bool) -> Iterator[str]:
    lines = text.removesuffix("\n").split("\n")
    hits = [at for at, line in enumerate(lines) if regex.search(line)][: 1 if first_only else None]
    marks = {near: "-" for at in hits for near in range(at - context, at + context + 1)}
    marks |= dict.fromkeys(hits, ":")
    return (f"{at + 1}{mark}{lines[at]}" for at, mark in marks.items() if 0 <= at < len(lines))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
