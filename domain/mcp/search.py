"""Finding MCP tools by words, and showing them to the model in few tokens."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from ama.domain.mcp.server import McpTool
from ama.domain.text import clip_middle, one_line

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Japanese, Chinese and Korean, where spaces do not mark off the words."""
_NAME_WEIGHT = 3
_MAX_SHOWN = 5
_MAX_NAMED = 20
_MAX_LISTED = 300
_SHOWN_CHARS = 8000
_DESCRIPTION_CHARS = 2000


def search_result(query: str, tools: Sequence[McpTool]) -> str:
    """The best matches with their schemas, then the names of the next. With none, all names."""
    matches = ranked(query, tools)
    if not matches:
        lead = "No tool matches. These exist" if query else "These tools exist"
        return f"{lead}; search for a name to get its schema.\n{_names(tools, _MAX_LISTED)}"
    shown = [described(matches[0])]
    for text in map(described, matches[1:_MAX_SHOWN]):
        if sum(map(len, shown)) + len(text) > _SHOWN_CHARS:
            break
        shown.append(text)
    if others := matches[len(shown) :]:
        shown.append(f"Other matches:\n{_names(others, _MAX_NAMED)}")
    return "\n\n".join(shown)


def ranked(query: str, tools: Sequence[McpTool]) -> list[McpTool]:
    """The tools that match, best first. A rare word counts more, as does one in a name."""
    if exact := [tool for tool in tools if query in (tool.name, tool.address)]:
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
    return [tool for score, tool in scored if score]


def described(tool: McpTool) -> str:
    schema = {name: part for name, part in tool.schema.items() if name != "$schema"}
    description = clip_middle(one_line(tool.description), _DESCRIPTION_CHARS)
    arguments = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"{tool.address}: {description}\n{arguments}"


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
