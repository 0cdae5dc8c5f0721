"""Bars, table cells and sums of money, as the reports draw them."""

from datetime import datetime

from rich.cells import cell_len, chop_cells, set_cell_size

from ama.common.columns import ljust, wrap
from ama.common.language import tr, translate
from ama.domain.report.bill import Loss, Spend
from ama.domain.text import one_line, printable
from ama.domain.units import dollars

WIDTH = 80
_EIGHTHS = " ▏▎▍▌▋▊▉"


def bar(value: float, largest: float, width: int) -> str:
    eighths = max(1, round(8 * width * value / largest)) if 0 < value <= largest else 0
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()).ljust(width)


def cell(text: str, width: int, *, keep_end: bool = False) -> str:
    """The text on one line, cut or padded to this width."""
    text = one_line(printable(text))
    if cell_len(text) > width:
        order = -1 if keep_end else 1
        text = f"{set_cell_size(text[::order], width - 1)}…"[::order]
    return set_cell_size(text, width)


def wrapped(text: str, lead: str = "") -> list[str]:
    """The text in lines that fit the report: the first after `lead`, the others under it."""
    indent = cell_len(lead)
    width = WIDTH - indent
    paragraph = wrap(printable(translate(text)), width)
    lines = (part for line in paragraph for part in chop_cells(line, width))
    return [ljust("" if number else lead, indent) + line for number, line in enumerate(lines)]


def local_time(epoch_ms: int) -> str:
    return f"{datetime.fromtimestamp(epoch_ms / 1000):%Y-%m-%d %H:%M}"


def spent(spend: Spend) -> str:
    if spend.is_all_on_subscription:
        return tr("plan")
    return _partly_known(spend.priced_usd, spend.unpriced_requests, spend.estimated_requests)


def lost(*losses: Loss) -> str:
    usd = sum(loss.priced_usd for loss in losses)
    return _partly_known(usd, sum(loss.unpriced_misses for loss in losses))


def _partly_known(usd: float, unpriced: int, estimated: int = 0) -> str:
    known = dollars(usd, estimated=estimated > 0)
    if not unpriced:
        return known
    return f"{known}+{dollars(None)}" if usd else dollars(None)
