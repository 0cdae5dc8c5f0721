"""Every subcommand, by the function in `ama.cli.commands` that runs it."""

from collections.abc import Iterable, Sequence
from itertools import permutations

from ama.domain.errors import UsageError
from ama.domain.phrase import phrase, translatable

SUMMARIES = translatable(
    {
        "init": "Create the config folder.",
        "doctor": "Check the set-up and say how to mend it.",
        "auth": "Store keys, or sign in with ChatGPT.",
        "providers": "Connect and manage relays.",
        "models": "List, check and probe models.",
        "mcp": "Add, check and remove MCP servers.",
        "config": "Show or edit the configuration.",
        "sessions": "List, show and prune saved sessions.",
        "stats": "Show where the money went.",
        "completion": "Print or install shell completion.",
        "rpc-schema": "Print the RPC protocol's JSON Schema.",
    }
)

COMMANDS: dict[tuple[str, ...], str] = {
    ("init",): "config:init",
    ("doctor",): "doctor:doctor",
    ("auth", "set"): "auth:set_key",
    ("auth", "list"): "auth:list_keys",
    ("auth", "remove"): "auth:remove_key",
    ("auth", "login"): "login:login",
    ("auth", "status"): "login:status",
    ("auth", "logout"): "login:logout",
    ("providers", "add"): "providers:add",
    ("providers", "list"): "providers:list_providers",
    ("providers", "channels"): "providers:channels",
    ("providers", "remove"): "providers:remove",
    ("providers", "refresh"): "providers:refresh",
    ("models", "list"): "models:list_models",
    ("models", "refresh"): "models:refresh",
    ("models", "discover"): "models:discover",
    ("models", "check"): "probes:check",
    ("models", "cache-probe"): "probes:cache_probe",
    ("models", "channel-probe"): "probes:channel_probe",
    ("mcp", "add"): "mcp:add",
    ("mcp", "list"): "mcp:list_servers",
    ("mcp", "remove"): "mcp:remove",
    ("mcp", "login"): "mcp:login",
    ("config", "show"): "config:show",
    ("config", "path"): "config:path",
    ("config", "edit"): "config:edit",
    ("sessions", "list"): "sessions:list_sessions",
    ("sessions", "show"): "sessions:show",
    ("sessions", "prune"): "sessions:prune",
    ("stats",): "sessions:stats",
    ("completion",): "integration:completion",
    ("rpc-schema",): "integration:rpc_schema",
}

_MISPLACED = {"login": "auth login", "logout": "auth logout"}
_FLAGS = {
    **{name: f"--{name}" for name in ("help", "resume", "version")},
    **{name: f"--mode {name}" for name in ("acp", "rpc")},
}
_MAX_WORDS = 4


def refuse_mistyped_command(words: Sequence[str]) -> None:
    """Raise UsageError for a prompt that nearly names a command, before it costs money."""
    if 0 < len(words) <= _MAX_WORDS and (meant := _meant_command([w.lower() for w in words])):
        raise UsageError(
            phrase(
                "Did you mean `ama {meant}`? To send these words as a prompt, add -p.", meant=meant
            )
        )


def _meant_command(words: Sequence[str]) -> str | None:
    if len(words) == 1 and words[0] in _FLAGS:
        return _FLAGS[words[0]]
    pairs = permutations(words, 2) if len(words) <= 2 else [(words[0], words[1])]
    for first, second in pairs:
        group = _nearest(first, SUMMARIES)
        if verb := _nearest(second, (path[-1] for path in COMMANDS if path[:-1] == (group,))):
            return f"{group} {verb}"
    name = _nearest(words[0], [*SUMMARIES, *_MISPLACED]) if len(words) <= 2 else None
    return name and _MISPLACED.get(name, name)


def _nearest(word: str, names: Iterable[str]) -> str | None:
    """The name from which `word` differs by about one letter, or by their order."""
    from difflib import get_close_matches

    choices = list(names)
    shuffled = [name for name in choices if sorted(name) == sorted(word)]
    return next(iter(shuffled or get_close_matches(word, choices, cutoff=0.82)), None)
