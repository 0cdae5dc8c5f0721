"""Whether a tool call may run: deny rules first, then the mode, danger, and allow rules."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from ama.domain import globs
from ama.domain.permissions.action import Access, Action, Verdict
from ama.domain.permissions.danger import danger_of
from ama.domain.permissions.guarded_paths import Guard, GuardedPaths, protected_name, secret_marker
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
_KEYS = Verdict("deny", "key_file")
_NOT_FILES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_FILE_PRINTERS = ("base64", "cat", "head", "less", "more", "nl", "od", "strings", "tail", "xxd")
_MAX_FOLDERS = 16
_NO_PATHS = GuardedPaths()


@value
class Policy:
    """The permission mode and rules of one working folder."""

    mode: PermissionMode
    cwd: str
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    builtin_deny: bool = True
    paths: GuardedPaths = _NO_PATHS
    parse_shell: ParseShell = parse_plain
    sandbox_protects: Callable[[str], bool] = lambda path: False
    """Knows the protected paths that no name gives away, such as git's `core.hooksPath`."""
    ask: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for rule in (*self.allow, *self.ask, *self.deny):
            parse_rule(rule)

    def judge(self, action: Action) -> Verdict:
        if refusal := self._refusal(action):
            return refusal
        command = action.command
        verdict = (
            self._judge_call(action) if command is None else self._judge_command(action, command)
        )
        if verdict.decision != "deny" and not verdict.dangerous:
            asking = (
                rule
                for rule in self.ask
                if self.matches(rule, action) or self._guards(parse_rule(rule), action)
            )
            verdict = next((Verdict("ask", "ask_rule", rule) for rule in asking), verdict)
        if self.mode == "auto" and action.leaves_sandbox and verdict.decision != "deny":
            # No rule lifts this: the model could have rewritten whatever an allowed command runs.
            return verdict if verdict.dangerous else Verdict("ask", "outside_sandbox")
        never_asks = self.mode == "allowlist" and verdict.decision == "ask"
        return replace(verdict, decision="deny") if never_asks else verdict

    def confines(self, action: Action) -> bool:
        """Whether the action's command must run in the sandbox."""
        return self.mode == "auto" and action.command is not None and not action.leaves_sandbox

    def allowing(self, rules: Sequence[str]) -> "Policy":
        return replace(self, allow=tuple(dict.fromkeys((*self.allow, *rules))))

    def read_denials(self) -> "Policy | None":
        """A policy that stops only what the user's `read(…)` rules deny. None if there are none."""
        rules = map(parse_rule, self.deny)
        deny = tuple(rule.text for rule in rules if rule.pattern and rule.names("read"))
        return Policy("full-auto", self.cwd, deny=deny, paths=self.paths) if deny else None

    def rules_for(self, action: Action) -> tuple[str, ...]:
        """The narrowest rules that allow this action from now on, unless it is dangerous."""
        if action.command is not None:
            script = unfold(action.command, self.parse_shell)
            parts = tuple(f"{action.tool}({globs.escape(each.text)})" for each in script.segments)
            # Among several commands, one may be the condition or set the scene for another.
            is_one_command = all(each.piped and each.is_filter for each in script.segments[1:])
            is_plain = script.understood and is_one_command and not script.sets_context
            if is_plain and self.allowing(parts)._allows_parts(action, script):
                return tuple(dict.fromkeys(parts))
            return (f"{action.tool}({_as_pattern(action.command)})",)
        if action.mcp_tool is not None:
            return (f"mcp({globs.escape(action.mcp_tool)})",)
        if action.path is not None:
            below = "/**" if action.searches else ""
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
        return self._fits_path(rule, action.path) or _fits_mcp_tool(rule, action)

    def covers(self, rule_text: str, action: Action) -> bool:
        """Whether the rule, as the only allow rule, would let the whole action run."""
        return replace(self, mode="default", allow=(rule_text,)).judge(action) == _ALLOW

    def may_send_unasked(self, path: str) -> bool:
        """Whether a file that ama found by itself, such as AGENTS.md, may go to the model."""
        action = Action("read", "read", target := self.paths.resolve(path))
        in_git = ".git" in globs.names(os.path.relpath(target, os.path.dirname(path)))
        # A bare `read` rule takes a tool away; it says nothing of any file.
        by_path = replace(self, deny=tuple(r for r in self.deny if parse_rule(r).pattern))
        asks = any(parse_rule(r).pattern and self.matches(r, action) for r in self.ask)
        return not (in_git or asks or secret_marker(target) or by_path._refusal(action))

    def _fits_path(self, rule: Rule, path: str | None) -> bool:
        return path is not None and any(
            self.paths.glob_denies(pattern, path, self.cwd) for pattern in rule.path_patterns
        )

    def _guards(self, rule: Rule, action: Action) -> bool:
        """Whether a deny or ask rule covers the action's tool or path. Both are read broadly."""
        if rule.pattern is None:
            return rule.names(action.tool)
        # A path closed to one tool is closed to the others that would do the same to it.
        kin = ("write", "edit") if action.access == "write" else (action.access,)
        return _fits_mcp_tool(rule, action, any_case=True) or (
            rule.names(action.tool, *kin) and self._fits_path(rule, action.path)
        )

    def _refusal(self, action: Action) -> Verdict | None:
        if action.path and self.paths.holds_keys(action.path):
            return _KEYS
        for rule in self._denies():
            if self._guards(rule, action):
                return _denied_by(rule)
        if self.mode == "plan" and action.access != "read" and not action.only_looks:
            return Verdict("deny", "plan_mode")
        return None

    def _denies(self) -> Iterator[Rule]:
        return map(parse_rule, self.deny + (BUILTIN_DENIES if self.builtin_deny else ()))

    def _judge_call(self, action: Action) -> Verdict:
        if action.must_ask:
            return action.must_ask
        if self.mode == "full-auto":
            return _ALLOW
        rules = [rule for rule in map(parse_rule, self.allow) if self._allows(rule, action)]
        path = action.path
        if path and (guard := self._guard(action.access, path)):
            is_named = any(rule.pattern and guard.opens_to(rule.pattern, path) for rule in rules)
            # The verdict holds no path: a search shows the files that share its root's verdict.
            return _ALLOW if is_named else Verdict("ask", guard.cause)
        if rules or action.access == "read":
            return _ALLOW
        if action.access == "write" and self.mode in ("auto-edit", "auto"):
            return _ALLOW
        return Verdict("ask", "writes" if action.access == "write" else "other_tool", action.tool)

    def _guard(self, access: Access, path: str) -> Guard | None:
        guard = self.paths.guard(access, path, self.cwd)
        if guard or self.mode != "auto" or access != "write":
            return guard
        if name := protected_name(path, self.cwd):
            return Guard("protected_file", name)
        if self.sandbox_protects(path):
            return Guard("protected_file", globs.escape(os.path.basename(path).casefold()))
        return None

    def _allows(self, rule: Rule, action: Action) -> bool:
        if rule.pattern is None:
            return rule.names(action.tool)
        return _fits_mcp_tool(rule, action) or (
            action.path is not None
            and (rule.names(action.tool) or (action.access == "read" and rule.names("read")))
            and self.paths.glob_allows(rule.path_patterns[0], action.path, self.cwd)
        )

    def _judge_command(self, action: Action, command: str) -> Verdict:
        script = unfold(command, self.parse_shell)
        if refusal := self._refusal_of_parts(action, command, script):
            return refusal
        folders = self._sure_subfolder(command, script) or self._folders(script)
        holds_work, exists = partial(self._holds_work, folders), partial(self._exists, folders)
        if danger := danger_of(script, holds_work, exists):
            return danger
        if action.only_looks:
            return _ALLOW
        whole = _as_pattern(command)
        if any(r.pattern == whole and r.names(action.tool) for r in map(parse_rule, self.allow)):
            return _ALLOW
        if not script.understood:
            return Verdict("ask", "unparsed")
        guards = (*self._denies(), *map(parse_rule, self.ask))
        if any(rule.names(action.tool) for rule in guards) and _hides_programs(script):
            return Verdict("ask", "hidden_program")
        if self.mode in ("auto", "full-auto") or self._allows_parts(action, script):
            return _ALLOW
        return Verdict("ask", "executes", action.tool)

    def _holds_work(self, folders: set[str], word: str) -> bool:
        """Whether it leads to the home, the working folder or its history, or above them."""
        vital = (
            self.paths.home,
            *(os.path.join(self.cwd, ".git", each) for each in ("objects", "refs")),
        )
        paths = self._paths(word, folders)
        return any(globs.is_within(folder, path) for path in paths for folder in vital)

    def _exists(self, folders: set[str], word: str) -> bool:
        return any(map(self.paths.exists, self._paths(word, folders)))

    def _refusal_of_parts(self, action: Action, command: str, script: Script) -> Verdict | None:
        for rule in self._denies():
            if rule.names(action.tool) and _fits_any_part(rule, command, script):
                return _denied_by(rule)
        folders = self._folders(script)
        key_names = tuple(map(os.path.basename, self.paths.key_files))
        for word in {word for segment in script.segments for word in segment.words}:
            if word.endswith(key_names) and any(
                map(self.paths.holds_keys, self._paths(word, folders))
            ):
                return _KEYS
        printers = (each for each in script.segments if each.program in _FILE_PRINTERS)
        printed = {word for each in printers for word in each.arguments if word[:1] != "-"}
        for path in sorted(path for word in printed for path in self._paths(word, folders)):
            for rule in self._denies():
                if rule.names("read") and self._fits_path(rule, path):
                    return _denied_by(rule)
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
        changers = [
            each
            for each in script.segments
            if each.changes_state and not (folders == {self.cwd} and _is_plain_move(each))
        ]

        def is_allowed(segment: Segment) -> bool:
            if segment.piped and not (changers or script.sets_context):
                from ama.domain.permissions.looking import only_filters

                if only_filters(segment.text):
                    return True
            # A rule without a wildcard is for the command as it runs alone in the working folder.
            is_fed = (segment.piped or script.sets_context) and not segment.is_filter
            as_alone = not is_fed and all(each is segment for each in changers)
            return (stays_inside and _is_plain_move(segment)) or any(
                rule.fits_command(segment.text) for rule in rules if as_alone or rule.has_wildcard
            )

        return all(map(is_allowed, script.segments)) and all(
            self._judge_call(each) == _ALLOW for each in self._redirected(script, folders)
        )

    def _folders(self, script: Script) -> set[str]:
        """Every folder that the script may be in: any `cd` may fail or be in a subshell."""
        folders = {self.cwd}
        for segment in filter(_is_plain_move, script.segments):
            if len(folders) < _MAX_FOLDERS:
                folders |= self._paths(segment.words[1], folders)
        return folders

    def _sure_subfolder(self, command: str, script: Script) -> set[str]:
        """The folder of `cd build && …`, when nothing in it can run anywhere else."""
        is_chain = re.fullmatch(r"cd [^;|&\n]+(&&[^;|&\n]+)+", command.strip())
        if not (is_chain and script.segments and _is_plain_move(script.segments[0])):
            return set()
        if any(each.changes_state for each in script.segments[1:]):
            return set()
        folders = self._paths(script.segments[0].words[1], {self.cwd})
        return {each for each in folders if globs.is_within(each, self.cwd)}

    def _paths(self, word: str, folders: set[str]) -> set[str]:
        path = self.paths.expand(word.replace("${HOME}", "~").replace("$HOME", "~"))
        return {self.paths.resolve(os.path.join(folder, path)) for folder in folders}

    def _redirected(self, script: Script, folders: set[str]) -> Iterator[Action]:
        for each in dict.fromkeys(script.redirects):
            access: Access = "write" if each.writes else "read"
            if each.target not in _NOT_FILES:
                for path in sorted(self._paths(each.target, folders)):
                    yield Action(access, access, path)


def _as_pattern(command: str) -> str:
    """The pattern that matches this command only. To bash, other blank characters are text."""
    return globs.escape(command.strip(" \t\n"))


def _denied_by(rule: Rule) -> Verdict:
    return Verdict(
        "deny", "builtin_rule" if rule.text in BUILTIN_DENIES else "deny_rule", rule.text
    )


def _fits_any_part(rule: Rule, command: str, script: Script) -> bool:
    spellings = (text for segment in script.segments for text in segment.spellings)
    return rule.fits_command(command.strip()) or any(map(rule.fits_command, spellings))


def _fits_mcp_tool(rule: Rule, action: Action, *, any_case: bool = False) -> bool:
    if action.mcp_tool is None or rule.pattern is None or "mcp" not in rule.tools:
        return False
    # `mcp(github)` means every tool of that server.
    pattern = rule.pattern if "/" in rule.pattern else f"{rule.pattern}/*"
    if any_case:
        return fnmatchcase(action.mcp_tool.casefold(), pattern.casefold())
    return fnmatchcase(action.mcp_tool, pattern)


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
