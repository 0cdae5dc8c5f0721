"""`/context`: what fills the window, and what each part costs a turn."""

from ama.common.commands.app import App
from ama.domain.report.context import ContextPart, PartKind
from ama.domain.units import dollars, tokens

_KINDS: dict[PartKind, str] = {
    "instructions": "Instructions: {name}",
    "tools": "Tool definitions",
    "summary": "Summary",
    "prompts": "Your prompts",
    "notes": "Notes to the model",
    "replies": "Replies",
    "thinking": "Thinking",
    "results": "Results of {name}",
}


async def context(app: App, _: str) -> None:
    usage = app.session.context_usage()
    if not usage.parts:
        app.printer.notice("Nothing has been sent yet, so the context is empty.")
        return

    def figures(size: int, usd: float | None) -> str:
        return f"{tokens(size):>6} tokens {size / usage.tokens:>5.0%}  {dollars(usd)} a turn"

    rows = [(_label(part), figures(part.tokens, part.cost_per_turn)) for part in usage.parts]
    rows.append(("Total", figures(usage.tokens, usage.cost_per_turn)))
    if usage.cost_uncached != usage.cost_per_turn:
        rows.append(("After a cache miss", f"{dollars(usage.cost_uncached)} for that turn"))
    if usage.context_window:
        rows.append(("Window", f"{tokens(usage.context_window)} tokens"))
    if usage.compacts_at:
        rows.append(("Compaction", f"at {tokens(usage.compacts_at)} tokens"))
    app.printer.table(rows)


def _label(part: ContextPart) -> str:
    return _KINDS[part.kind].format(name=part.name)
