"""Finding MCP tools by words, and showing them to the model in few tokens."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from ama.domain.mcp.server import McpTool
from ama.domain.text import clip_middle, one_line

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Japanese, Chinese and Korean, where spaces do not mark off the words."""
_NAME_WEIGHT = 3
_CLOSE_SCORE = 0.9
"""A schema is shown only for a match nearly as good as the best: each stays in the history."""
_MAX_SHOWN = 3
_MAX_NAMED = 10
_MAX_LISTED = 300
_SHOWN_CHARS = 2500
_DESCRIPTION_CHARS = 2000


def search_result(query: str, tools: Sequence[McpTool]) -> str:
    """The best matches with their schemas, then the names of the next. With none, all names."""
    scored = _scored(query, tools)
    matches = [tool for _, tool in scored]
    if not matches:
        lead = "No tool matches. These exist" if query else "These tools exist"
        return f"{lead}; search for a name to get its schema.\n{_names(tools, _MAX_LISTED)}"
    shown = [described(matches[0])]
    for score, tool in scored[1:_MAX_SHOWN]:
        text = described(tool)
        if score < _CLOSE_SCORE * scored[0][0] or sum(map(len, shown)) + len(text) > _SHOWN_CHARS:
            break
        shown.append(text)
    if others := matches[len(shown) :]:
        shown.append(
            f"Other matches; search for a name to get its schema:\n{_names(others, _MAX_NAMED)}"
        )
    return "\n\n".join(shown)


def ranked(query: str, tools: Sequence[McpTool]) -> list[McpTool]:
    """The tools that match, best first. A rare word counts more, as does one in a name."""
    return [tool for _, tool in _scored(query, tools)]


def _scored(query: str, tools: Sequence[McpTool]) -> list[tuple[float, McpTool]]:
    if exact := [(1.0, tool) for tool in tools if query in (tool.name, tool.address)]:
        return exact
    wanted = _terms(query)
    found = [
        (wanted & _terms(tool.address), wanted & _terms(tool.description), tool) for tool in tools
    ]
    counts = Counter(term for in_name, in_text, _ in found for term in in_name | in_text)

    def weight(terms: set[str]) -> float:
        return math.fsum(math.log(1 + len(tools) / counts[term]) for term in terms)

    scored = [(_NAME_WEIGHT * weight(name) + weight(text), tool) for name, text, tool in found]
    scored.sort(key=lambda pair: (-pair[0], len(pair[1].name), pair[1].address))
    return [pair for pair in scored if pair[0]]


def described(tool: McpTool) -> str:
    description = clip_middle(one_line(tool.description), _DESCRIPTION_CHARS)
    return f"{tool.address}: {description}\n{_compact(_without_unused(tool.schema))}"


def _without_unused(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Some servers copy every definition of their API into each tool."""
    kept = {name: part for name, part in schema.items() if name not in ("$schema", "$defs")}
    definitions = schema.get("$defs")
    unused = dict(definitions) if isinstance(definitions, Mapping) else {}
    waiting = [_compact(kept)]
    while waiting:
        for name in re.findall(r'"#/\$defs/([^"/]+)', waiting.pop()):
            if name in unused:
                kept.setdefault("$defs", {})[name] = definition = unused.pop(name)
                waiting.append(_compact(definition))
    return kept


def _compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _names(tools: Sequence[McpTool], limit: int) -> str:
    by_server = groupby(sorted(tools[:limit], key=lambda t: t.server), lambda t: t.server)
    lines = [f"{server}/: {', '.join(t.name for t in group)}" for server, group in by_server]
    if len(tools) > limit:
        lines.append(f"and {len(tools) - limit} more")
    return "\n".join(lines)


def _terms(text: str) -> set[str]:
    """Words without their plural ending, and for unspaced scripts, characters and their pairs."""
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", text).casefold()
    words = re.findall(rf"[^\W_{_UNSPACED}]+", text)
    terms = {re.sub(r"(?<=\w{3})(ies|es|s|e|y)$", "", word) for word in words}
    for run in re.findall(f"[{_UNSPACED}]+", text):
        terms.update(run, (run[at : at + 2] for at in range(len(run) - 1)))
    return terms
