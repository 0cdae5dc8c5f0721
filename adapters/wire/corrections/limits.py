"""Reads limits from the numbers in a refusal, since every server words them differently."""

import re

from ama.adapters.wire.corrections.reasons import OUTPUT_FIELD, TOO_LARGE_FOR_RATE
from ama.adapters.wire.failures import Refusal
from ama.domain.models.failure import LIMIT, Remedy
from ama.domain.models.request import LEAST_OUTPUT_TOKENS, ModelRequest, output_room
from ama.domain.notice import Notice

_WINDOW = (
    r"(?:\+ \d+ >|max_new_tokens\W+must be <=|max_model_len|max_total_tokens"
    r"|context (?:length|window|size)|上下文(?:长度|窗口))\D{0,24}(\d{4,8})\b"
)
_STATED_LIMIT = (
    r"(?:[<>≤]|at most|up to|maximum|\blimit|\bcap|exceed|(?:less|greater|larger|more) than"
    r"|max(?: value| allowed| is|:)|最大|最多|上限|超过|小于|大于"
    r"|\b[01]\W*(?:\(inclusive\) )?(?:[,~-]|to|and|到|至))"
    r'(?:(?!code|\bid\b|status|错误码)[^\d"]){0,40}(?<![a-z0-9_./])(\d{4,8})(?![a-z0-9_/-])'
)
"""A number that the words before it call a limit. A bare one may be an error's code, or a year."""
_SAFE_OUTPUT_TOKENS = 8192
"""What to try when the server refuses the limit and states none."""
_LEAST_WINDOW_TOKENS = 2048
_FULL_SHARE = 0.9
_ESTIMATE_ERROR = 0.3


def for_refused_limit(refusal: Refusal, request: ModelRequest, asked: int) -> Remedy | None:
    """`asked` is the output limit that was sent."""
    said = _without_separators(refusal.said)
    if affordable := re.search(r"can only afford (\d{1,9})", said):
        return _for_this_call(request, asked, int(affordable[1]))
    if rate := re.search(TOO_LARGE_FOR_RATE, said):
        allowed, counted = int(rate[1]), int(rate[2])
        prompt = counted - asked
        return _for_this_call(request, asked, allowed - prompt) if prompt > 0 else None
    if refusal.kind not in ("bad_request", "overflow"):
        return None
    if window := re.search(_WINDOW, said):
        return _for_window(request, asked, int(window[1]), _numbers(said))
    if refusal.kind == "bad_request" and re.search(OUTPUT_FIELD, said):
        return _for_output(request, asked, said)
    return None


def is_overflow_by_size(refusal: Refusal, request: ModelRequest) -> bool:
    """Whether the sizes explain a refusal whose words do not."""
    size, window = request.estimated_prompt_tokens(), request.model.context_window
    if window and size >= _FULL_SHARE * window:
        return True
    # It gives about the prompt's size, and a smaller limit.
    numbers = [n for n in _numbers(_without_separators(refusal.said)) if n >= _LEAST_WINDOW_TOKENS]
    return any(abs(n - size) <= _ESTIMATE_ERROR * size and n > min(numbers) for n in numbers)


def _for_window(request: ModelRequest, asked: int, window: int, numbers: set[int]) -> Remedy | None:
    counts = numbers - {window, asked}
    stated = max(counts, default=0)
    parts = counts - {stated}
    if parts and stated - asked in (*parts, sum(parts)):  # It is the total of prompt and output.
        stated -= asked
    prompt = max(stated, request.estimated_prompt_tokens())
    if prompt + LEAST_OUTPUT_TOKENS > _FULL_SHARE * window or prompt + asked <= window:
        return None  # The prompt itself is too long.
    advice = Notice("window_corrected", {"model": str(request.model.ref), "tokens": window})
    remedy = Remedy(LIMIT, "context_window", window, advice=advice)
    if request.corrected({remedy}).output_limit < asked:
        return remedy
    return _for_this_call(request, asked, output_room(window, prompt))


def _for_output(request: ModelRequest, asked: int, said: str) -> Remedy | None:
    stated = map(int, re.findall(_STATED_LIMIT, said))
    most = max((n for n in stated if LEAST_OUTPUT_TOKENS <= n < asked), default=None)
    if most is None and re.search(r"too (large|big|high)|exceed|range|非法|超", said):
        most = _SAFE_OUTPUT_TOKENS
    elif most and f"{most} (exclusive)" in said:
        most -= 1
    if most is None or most >= asked:
        return None
    advice = Notice("output_corrected", {"model": str(request.model.ref), "tokens": most})
    return Remedy(LIMIT, "max_tokens", most, advice=advice)


def _for_this_call(request: ModelRequest, asked: int, most: int) -> Remedy | None:
    """A balance, a rate and a prompt's size all change, so this limit is not kept."""
    if not LEAST_OUTPUT_TOKENS <= most < asked:
        return None
    advice = Notice("output_lowered", {"model": str(request.model.ref), "tokens": most})
    return Remedy(LIMIT, "max_tokens", most, keep_s=0, advice=advice)


def _without_separators(said: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", said)


def _numbers(said: str) -> set[int]:
    """Those that stand alone, unlike the digits in an id or a date."""
    found = re.findall(r"(?<![a-z0-9_.:/-])\d{1,8}(?![a-z0-9_/-])|(?<=[a-z]:)\d{1,8}\b", said)
    return set(map(int, found))
