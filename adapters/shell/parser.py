"""Takes a bash command apart with tree-sitter.

Where the grammar is known to read a command otherwise than bash does, this either mends the
reading or says that the command was not understood.
"""

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ama.domain.permissions.script import Redirect, Script, Segment
from ama.domain.text import well_formed

MAX_COMMAND_CHARS = 1_000_000
_MAX_NESTING = 100
_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_CONTEXTS = (
    "heredoc_redirect",
    "herestring_redirect",
    "for_statement",
    "case_statement",
    "function_definition",
)
_ASSIGNMENT_OWNERS = ("command", "declaration_command")
# How models write a commit message. The text has nothing that acts between double quotes, since an
# old bash may end the substitution early.
_QUOTED_MESSAGE = r""""\$\(cat <<'EOF'\n((?:(?!EOF)[^"$`\\\n]*\n)+)EOF\n *\)\""""


def parse_bash(command: str) -> Script:
    if len(command) > MAX_COMMAND_CHARS or "\0" in command:
        return Script(understood=False)
    source = well_formed(command).encode()
    parser = Parser(Language(tree_sitter_bash.language()))
    root = parser.parse(source).root_node
    if root.has_error:
        # The grammar fails on `<<E 2>&1 | tail`, and reads the same in the other order.
        source = re.sub(rb"""(?<= )(<<-? ?['"]?\w+['"]?) 2>&1(?= )""", rb"2>&1 \1", source)
        root = parser.parse(source).root_node
    # The grammar takes these for spaces; bash does not.
    has_false_spaces = re.search("[\r\f\v]", command)
    reading = _Reading(source, understood=not (root.has_error or has_false_spaces))
    reading.visit(root, 0)
    return Script(
        tuple(reading.segments),
        tuple(reading.redirects),
        reading.substitutes,
        reading.understood,
        reading.sets_context,
        tuple(reading.bindings),
    )


class _Reading:
    def __init__(self, source: bytes, *, understood: bool) -> None:
        self.source = source
        self.segments: list[Segment] = []
        self.redirects: list[Redirect] = []
        self.substitutes = False
        self.understood = understood
        self.sets_context = False
        self.bindings: list[tuple[str, str]] = []

    def visit(
        self, node: Node, depth: int, *, piped: bool = False, outer: tuple[Node, ...] = ()
    ) -> None:
        """`outer` are redirections that the grammar hangs above the command they belong to."""
        if depth > _MAX_NESTING:
            self.understood = False
            return
        if node.type == "string" and re.fullmatch(_QUOTED_MESSAGE, _text(node)):
            return
        self._note(node, piped, outer)
        if node.type in ("for_statement", "variable_assignment"):
            self._note_bindings(node)
        children = node.children
        if node.type == "list":
            children = _flattened(node)
        elif node.type == "heredoc_redirect" and _is_quoted_heredoc(node):
            children = [child for child in children if child.type != "heredoc_body"]
        elif node.type == "command_substitution" and _text(node).startswith("`"):
            return
        for child in children:
            piped = piped or child.type in ("|", "|&")
            handed_down: tuple[Node, ...] = ()
            if node.type == "redirected_statement" and child.type not in _REDIRECTS:
                handed_down = (*outer, *(each for each in children if each.type in _REDIRECTS))
            elif node.type in ("list", "pipeline", "negated_command") and child == children[-1]:
                handed_down = outer
            if child.type == "variable_assignment" and node.type not in _ASSIGNMENT_OWNERS:
                self.segments.append(Segment(_text(child), ()))
            # After empty backticks, the grammar runs on past the end of the command.
            self.understood &= child.type != "``"
            if child.is_named:
                self.visit(child, depth + 1, piped=piped, outer=handed_down)

    def _note(self, node: Node, piped: bool, outer: tuple[Node, ...]) -> None:
        kind = node.type
        self.sets_context |= kind in _CONTEXTS
        if kind in _COMMANDS:
            self._note_command(node, piped, outer)
        elif kind == "file_redirect":
            self._note_redirect(node)
        elif kind in ("command_substitution", "process_substitution"):
            self.substitutes = True
            if _text(node).startswith("`"):
                self._note_backticks(_text(node))
        elif kind in ("word", "heredoc_body", "regex", "extglob_pattern"):
            bare = re.sub(r"\\.", "", _text(node), flags=re.DOTALL)
            self._note_backticks(_text(node))
            if "$(" in bare and not node.named_children:
                self.substitutes = True
                self._note_missed_substitutions(_text(node))
            if kind == "word" and "\n" in bare:
                self.understood = False
        elif kind == "comment":
            # In the middle of a word, `#` starts no comment.
            before = self.source[max(node.start_byte - 2, 0) : node.start_byte]
            self.understood &= before[-1:] in b" \t\n;&|(" and before[:-1] != b"\\"
        elif kind == "simple_expansion":
            self.understood &= "\n" not in _text(node)
        elif kind == "for_statement":
            # A loop over a name such as PATH is an assignment that other programs see.
            name = _text(node.child_by_field_name("variable") or node)
            if len(name) > 1 and not name.islower():
                self.segments.append(Segment(f"{name}=", ()))
        elif kind in ("compound_statement", "c_style_for_statement"):
            self.substitutes |= any(child.type == "((" for child in node.children[:2])
        elif kind in ("arithmetic_expansion", "subscript") or (
            kind == "expansion" and re.search(r"@P|=|^\$\{!", _text(node))
        ):
            # These evaluate what a variable holds, which may be a command.
            self.substitutes = True

    def _note_bindings(self, node: Node) -> None:
        if name := node.child_by_field_name("variable") or node.child_by_field_name("name"):
            values = node.children_by_field_name("value")
            self.bindings += ((_text(name), _unquoted(each)) for each in values)

    def _note_backticks(self, text: str) -> None:
        """The grammar overlooks backticks in places, and joins neighbouring pairs."""
        for found in re.finditer(r"\\.|`((?:[^`\\]|\\.)*+)`", text, re.DOTALL):
            if found[1] is not None:
                self._include(re.sub(r"\\([`\\$])", r"\1", found[1]))

    def _note_missed_substitutions(self, text: str) -> None:
        inner = re.findall(r"\$\(([^()]*)\)", text)
        self.understood &= len(inner) == text.count("$(")
        for command in inner:
            self._include(command)

    def _include(self, command: str) -> None:
        script = parse_bash(command)
        self.segments += script.segments
        self.redirects += script.redirects
        self.substitutes = True
        self.understood &= script.understood

    def _note_command(self, node: Node, piped: bool, outer: tuple[Node, ...]) -> None:
        if node.type == "test_command":
            self.segments.append(Segment(_text(node), tuple(_text(node).split())))
            return
        redirects = [*(each for each in node.children if each.type in _REDIRECTS), *outer]
        parts = [each for each in node.children if each.type not in _REDIRECTS]
        parts += [word for redirect in redirects for word in _arguments_after(redirect)]
        written: list[str] = []
        words: list[str] = []
        end = node.start_byte
        for part in sorted(parts, key=lambda each: each.start_byte):
            gap = self.source[end : part.start_byte].replace(b"\\\n", b"")
            end = part.end_byte
            if gap.isspace() and gap.strip(b" \t"):
                self.understood = False
            if words and not gap:
                written[-1] += _text(part)
                words[-1] += _unquoted(part)
                continue
            written.append(_text(part))
            if words or part.type != "variable_assignment":
                words.append(_unquoted(part))
        stdin = next(filter(None, map(_fed_text, redirects)), None)
        if written and all(written):
            self.segments.append(Segment(" ".join(written), tuple(words), stdin, piped))

    def _note_redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        target = node.child_by_field_name("destination")
        if target is None or target.type == "process_substitution" or operator.endswith("-"):
            return
        name = _unquoted(target)
        self.sets_context |= "<" in operator and name != "/dev/null"
        if not (operator.endswith("&") and (name.isdigit() or name == "-")):
            self.redirects.append(Redirect(name, writes=">" in operator))


def _flattened(chain: Node) -> list[Node]:
    """`a && b && c` nests to the left, as deep as it is long."""
    rest: list[Node] = []
    while chain.type == "list" and chain.children:
        chain, *others = chain.children
        rest += reversed(others)
    return [chain, *reversed(rest)]


def _arguments_after(redirect: Node) -> Iterator[Node]:
    """In `rm >log -r x`, the grammar gives `-r x` to the redirection."""
    closes = any(child.type in (">&-", "<&-") for child in redirect.children)
    yield from redirect.children_by_field_name("destination")[0 if closes else 1 :]
    yield from redirect.children_by_field_name("argument")
    for nested in redirect.children_by_field_name("redirect"):
        yield from _arguments_after(nested)


def _fed_text(redirect: Node) -> str | None:
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return _unquoted(redirect.named_children[-1])
    return next((_text(each) for each in redirect.children if each.type == "heredoc_body"), None)


def _is_quoted_heredoc(node: Node) -> bool:
    starts = (_text(child) for child in node.children if child.type == "heredoc_start")
    return any(re.search(r"['\"\\]", start) for start in starts)


def _unquoted(node: Node) -> str:
    text = _text(node)
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_unquoted, node.children))
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string" if "\\" not in text:
            return text[2:-1]
        case "string" if message := re.fullmatch(_QUOTED_MESSAGE, text):
            return message[1].rstrip("\n")
        case "string":
            return re.sub(r'\\\n|\\(["\\$`])', r"\1", text[1:-1])
        case "word":
            return re.sub(r"\\\n|\\(.)", r"\1", text)
    return text


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
