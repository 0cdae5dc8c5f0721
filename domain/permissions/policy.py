"""Whether a tool call may run: deny rules first, then the mode, danger, and allow rules."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ama.domain import globs
from ama.domain.permissions.action import Action, Verdict
from ama.domain.permissions.danger import danger_of
from ama.domain.permissions.places import Places, is_env_file
from ama.domain.permissions.rule import Rule, parse_rule
from ama.domain.permissions.script import ParseShell, Script, Segment, is_literal, parse_plain
from ama.domain.permissions.wrappers import SHELLS, unfold
from ama.domain.settings import PermissionMode
from ama.domain.value import value

BUILTIN_DENIES = (
    "write(**/.git/**)",
    "read(**/.ssh/**)",
    "write(**/.ssh/**)",
    # The same, where ~/.ssh is a link to a folder of another name.
    "read(~/.ssh/**)",
    "write(~/.ssh/**)",
)

_ALLOW = Verdict("allow")
_KEYS = Verdict("deny", "That file holds ama's keys; no tool may touch it.")
_NOT_FILES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_FOLDER_TOOLS = ("grep", "glob", "ls")
_MAX_FOLDERS = 16
_NOWHERE = Places()


@value
class Policy:
    mode: PermissionMode
    cwd: str
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    builtin_deny: bool = True
    places: Places = _NOWHERE
    parse_shell: ParseShell = parse_plain

    def __post_init__(self) -> None:
        for rule in (*self.allow, *self.deny):
            parse_rule(rule)

    def judge(self, action: Action) -> Verdict:
        if action.command is None:
            return self._refusal(action) or self._judge_call(action)
        return self._refusal(action) or self._judge_command(action, action.command)

    def allowing(self, rules: Sequence[str]) -> "Policy":
        return replace(self, allow=tuple(dict.fromkeys((*self.allow, *rules))))

    def rules_for(self, action: Action) -> tuple[str, ...]:
        """The narrowest rules that allow this action from now on, unless it is dangerous."""
        if action.command is not None:
            script = unfold(action.command, self.parse_shell)
            parts = [f"{action.tool}({globs.escape(each.text)})" for each in script.segments]
            by_parts = tuple(dict.fromkeys(parts))
            if by_parts and self.allowing(by_parts)._allows_parts(action, script):
                return by_parts
            return (_exact_rule(action.tool, action.command),)
        if action.path is not None:
            below = "/**" if action.tool in _FOLDER_TOOLS else ""
            return (f"{action.tool}({globs.escape(action.path)}{below})",)
        return (action.tool,)

    def matches(self, rule_text: str, action: Action) -> bool:
        """Whether a rule speaks of this action or of any part of its command."""
        rule = parse_rule(rule_text)
        if not rule.names(action.tool):
            return False
        if rule.pattern is None:
            return True
        if action.command is not None:
            return _fits_any_part(rule, action.command, unfold(action.command, self.parse_shell))
        return bool(action.path and self.places.glob_denies(rule.pattern, action.path, self.cwd))

    def _refusal(self, action: Action) -> Verdict | None:
        if action.path and self.places.holds_keys(action.path):
            return _KEYS
        # A path closed to one tool is closed to the others that would do the same to it.
        kin = ("write", "edit") if action.access == "write" else (action.access,)
        for rule in self._denies():
            if rule.pattern is None:
                if rule.names(action.tool):
                    return _denied_by(rule)
            elif (
                action.path
                and rule.names(action.tool, *kin)
                and self.places.glob_denies(rule.pattern, action.path, self.cwd)
            ):
                return _denied_by(rule)
        if self.mode == "plan" and action.access != "read":
            return Verdict("deny", "Plan mode only reads. Change the permission mode to go on.")
        return None

    def _denies(self) -> Iterator[Rule]:
        return map(parse_rule, self.deny + (BUILTIN_DENIES if self.builtin_deny else ()))

    def _ask(self, reason: str, *, dangerous: bool = False) -> Verdict:
        return Verdict("deny" if self.mode == "allowlist" else "ask", reason, dangerous)

    def _judge_call(self, action: Action) -> Verdict:
        if action.must_ask:
            return self._ask(action.must_ask, dangerous=True)
        if self.mode == "full-auto":
            return _ALLOW
        rules = [rule for rule in map(parse_rule, self.allow) if self._allows(rule, action)]
        if guard := self._guard(action):
            what, marker = guard
            if any(rule.pattern and marker in rule.pattern.casefold() for rule in rules):
                return _ALLOW
            # No path in the reason: a search lets through what has the verdict of its root.
            return self._ask(f"{what} needs approval, or an allow rule that names the path.")
        if rules or action.access == "read":
            return _ALLOW
        if action.access == "write" and self.mode == "auto-edit":
            return _ALLOW
        return self._needs_approval(action)

    def _needs_approval(self, action: Action) -> Verdict:
        mode = "auto-edit" if action.access == "write" else "full-auto"
        return self._ask(f"{action.tool} needs approval, an allow rule or the {mode} mode.")

    def _allows(self, rule: Rule, action: Action) -> bool:
        if rule.pattern is None:
            return rule.names(action.tool)
        return (
            action.path is not None
            and (rule.names(action.tool) or (action.access == "read" and rule.names("read")))
            and self.places.glob_allows(rule.pattern, action.path, self.cwd)
        )

    def _guard(self, action: Action) -> tuple[str, str] | None:
        """What makes the path special, and the text that a rule must hold to open it."""
        path = action.path
        if path is None:
            return None
        inside = globs.is_within(path, self.cwd)
        if action.access == "read":
            if is_env_file(path):
                return "Reading a .env file", ".env"
            if inside or any(globs.is_within(path, folder) for folder in self.places.readable):
                return None
            return "Reading outside the working folder", ""
        if ".ama" in globs.names(path.removeprefix(self.cwd).casefold()):
            return "Writing into .ama/", ".ama"
        for folder in self.places.own:
            if globs.is_within(path.casefold(), folder.casefold()):
                name = globs.escape(os.path.basename(folder).casefold())
                return "Writing into ama's own folders", name
        return None if inside else ("Writing outside the working folder", "")

    def _judge_command(self, action: Action, command: str) -> Verdict:
        script = unfold(command, self.parse_shell)
        if refusal := self._refusal_of_parts(action, command, script):
            return refusal
        if danger := danger_of(script, partial(self._holds_work, self._folders(script))):
            return self._ask(f"Dangerous: {danger}. It always needs approval.", dangerous=True)
        if _exact_rule(action.tool, command) in self.allow:
            return _ALLOW
        if not script.understood:
            return self._ask("The command could not be parsed. Check it, or write it more simply.")
        if any(rule.names(action.tool) for rule in self._denies()) and _hides_programs(script):
            return self._ask("The command hides what it runs from the deny rules. Spell it out.")
        if self.mode == "full-auto" or self._allows_parts(action, script):
            return _ALLOW
        return self._needs_approval(action)

    def _holds_work(self, folders: set[str], word: str) -> bool:
        """Whether it leads to the home, the working folder or its history, or above them."""
        vital = (self.places.home, os.path.join(self.cwd, ".git"))
        paths = self._paths(word, folders)
        return any(globs.is_within(folder, path) for path in paths for folder in vital)

    def _refusal_of_parts(self, action: Action, command: str, script: Script) -> Verdict | None:
        for rule in self._denies():
            if rule.names(action.tool) and _fits_any_part(rule, command, script):
                return _denied_by(rule)
        folders = self._folders(script)
        key_names = tuple(map(os.path.basename, self.places.key_files))
        for word in {word for segment in script.segments for word in segment.words}:
            if word.endswith(key_names) and any(
                map(self.places.holds_keys, self._paths(word, folders))
            ):
                return _KEYS
        return next(filter(None, map(self._refusal, self._redirected(script, folders))), None)

    def _allows_parts(self, action: Action, script: Script) -> bool:
        rules = [rule for rule in map(parse_rule, self.allow) if rule.names(action.tool)]
        if any(rule.pattern is None for rule in rules):
            return True
        if script.substitutes or not script.understood or not script.segments:
            return False
        folders = self._folders(script)
        moves = [each for each in script.segments if each.program in ("cd", "pushd", "popd")]
        knows_folder = len(folders) < _MAX_FOLDERS and all(map(_is_plain_move, moves))
        stays_inside = knows_folder and all(globs.is_within(each, self.cwd) for each in folders)
        files = [each.target for each in script.redirects if each.target not in _NOT_FILES]
        if files and not (knows_folder and all(map(is_literal, files))):
            return False
        return all(
            any(rule.fits_command(segment.text) for rule in rules)
            or (stays_inside and _is_plain_move(segment))
            for segment in script.segments
        ) and all(self._judge_call(each) == _ALLOW for each in self._redirected(script, folders))

    def _folders(self, script: Script) -> set[str]:
        """Every folder that the script may be in: any `cd` may fail or be in a subshell."""
        folders = {self.cwd}
        for segment in filter(_is_plain_move, script.segments):
            if len(folders) < _MAX_FOLDERS:
                folders |= self._paths(segment.words[1], folders)
        return folders

    def _paths(self, word: str, folders: set[str]) -> set[str]:
        path = self.places.expand(word.replace("${HOME}", "~").replace("$HOME", "~"))
        return {self.places.resolve(os.path.join(folder, path)) for folder in folders}

    def _redirected(self, script: Script, folders: set[str]) -> Iterator[Action]:
        for target, writes in dict.fromkeys(script.redirects):
            for path in () if target in _NOT_FILES else sorted(self._paths(target, folders)):
                yield Action("write", "write", path) if writes else Action("read", "read", path)


def _exact_rule(tool: str, command: str) -> str:
    return f"{tool}({globs.escape(command.strip())})"


def _denied_by(rule: Rule) -> Verdict:
    origin = "built-in rule" if rule.text in BUILTIN_DENIES else "rule"
    return Verdict("deny", f"The {origin} {rule.text} forbids it.")


def _fits_any_part(rule: Rule, command: str, script: Script) -> bool:
    spellings = (text for segment in script.segments for text in segment.spellings)
    return rule.fits_command(command.strip()) or any(map(rule.fits_command, spellings))


def _is_plain_move(segment: Segment) -> bool:
    return (
        segment.text.startswith("cd ")
        and len(segment.words) == 2
        and is_literal(segment.words[1])
        and not segment.words[1].startswith(("-", "~"))
    )


def _hides_programs(script: Script) -> bool:
    return any(
        not is_literal(segment.program) or (segment.piped and segment.program in SHELLS)
        for segment in script.segments
    )
