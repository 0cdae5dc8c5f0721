"""`/context`: what fills the window, and what each part costs a turn."""

from ama.common.commands.app import App
from ama.domain.phrase import phrase, translatable
from ama.domain.report.context import ContextPart, PartKind
from ama.domain.units import dollars, tokens

_KINDS: dict[PartKind, str] = translatable(
    {
        "instructions": "Instructions: {name}",
        "tools": "Tool definitions",
        "summary": "Summary",
        "prompts": "Your prompts",
        "notes": "Notes to the model",
        "replies": "Replies",
        "thinking": "Earlier thinking",
        "results": "Results of {name}",
    }
)


async def context(app: App, _: str) -> None:
    usage = app.session.context_usage()
    if not usage.parts:
        app.printer.notice(phrase("Nothing has been sent yet, so the context is empty."))
        return

    def figures(size: int, usd: float | None) -> str:
        return phrase(
            "{tokens:>6} tokens {share:>5.0%}  {cost} a turn",
            tokens=tokens(size),
            share=size / usage.tokens,
            cost=dollars(usd),
        )

    rows = [(_label(part), figures(part.tokens, part.cost_per_turn)) for part in usage.parts]
    rows.append((phrase("Total"), figures(usage.tokens, usage.cost_per_turn)))
    if usage.cost_uncached != usage.cost_per_turn:
        cost = phrase("{cost} for that turn", cost=dollars(usage.cost_uncached))
        rows.append((phrase("After a cache miss"), cost))
    if usage.context_window:
        window = phrase("{tokens} tokens", tokens=tokens(usage.context_window))
        rows.append((phrase("Window"), window))
    if usage.compacts_at:
        limit = phrase("at {tokens} tokens", tokens=tokens(usage.compacts_at))
        rows.append((phrase("Compaction"), limit))
    app.printer.table(rows)


def _label(part: ContextPart) -> str:
    return phrase(_KINDS[part.kind], name=part.name)
