"""Turns a server's error into a failure, with its words, its wait and the next step."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ama.adapters.wire.payload import as_amount, as_object, as_text, dump_text, load
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import joined, phrase, without_stop
from ama.domain.text import one_line, printable, shown
from ama.domain.units import duration

MAX_QUOTED_CHARS = 600
MAX_JUDGED_CHARS = 20_000

_TIME_SPAN = r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|[smhd])"
_UNIT_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Refusal(CallFailed):
    """A failure that the server reported, with what it said."""

    evidence = ""
    """All that the server said, in lower case and unmasked: for matching, never for showing."""
    said = ""
    """The evidence less its JSON keys, since some servers repeat the request in their error."""
    error: Mapping[str, Any]
    """The server's error object."""
    headline = ""
    """The message's first sentence: who answered what, masked."""

    def advise(self, next_step: str) -> None:
        self.message = joined((self.headline, next_step))


def classify(
    url: str,
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    *,
    now: float,
    mask: Callable[[str], str] = str,
) -> CallFailed:
    """The failure that an HTTP error stands for. A 200 means an error inside a reply."""
    if 300 <= status < 400:
        target = quoted(shown(headers.get("location", "")), mask) or phrase("another address")
        message = phrase(
            "{url} redirects to {target}, and a key never follows a redirect.",
            url=mask(shown(url)),
            target=target,
        )
        advice = phrase("If you trust that address, put it in `baseUrl`.")
        return CallFailed("bad_request", joined((message, advice)), status=status)
    from ama.adapters.wire.corrections import reasons

    error = _error_in(body)
    text = dump_text(error)[:MAX_JUDGED_CHARS].lower()
    meant = status if status >= 400 else reasons.implied_status(error, text)
    said = re.sub(r"""[{,] ?\\?["']\w+\\?["']:""", " ", text)
    reason = reasons.reason_for(meant, text, said)
    kind = reason.kind
    wait_s = _header_wait_s(headers, now)
    if wait_s is None:
        wait_s = _body_wait_s(error, text, now)

    words = without_stop(quoted(_message_in(error), mask))
    sentences = [_headline(mask(shown(url)), status, words)]
    if wait_s is not None and wait_s >= 1:
        if kind == "out_of_credit":
            sentences.append(phrase("The quota resets in {wait}.", wait=duration(wait_s)))
        else:
            sentences.append(phrase("It asks for a wait of {wait}.", wait=duration(wait_s)))
    sentences.append(reason.advice or reasons.NEXT_STEP[kind])
    should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    if reason.retryable is not None:
        should_retry = reason.retryable
    refusal = Refusal(
        kind,
        joined(sentences),
        status=meant,
        retry_after_s=wait_s,
        retryable=False if kind in ("out_of_credit", "overflow") else should_retry,
    )
    refusal.evidence, refusal.error, refusal.headline = text, error, sentences[0]
    refusal.said, refusal.reason = said, reason.name
    return refusal


def _headline(url: str, status: int, words: str) -> str:
    if status >= 400:
        return phrase("{url} answered {status}: {words}.", url=url, status=status, words=words)
    return phrase("{url} reported an error: {words}.", url=url, words=words)


def quoted(text: str, mask: Callable[[str], str]) -> str:
    """A server's words, fit for one line of a message. Masked first, so no cut splits a key."""
    line = printable(one_line(mask(text)[:MAX_JUDGED_CHARS]))
    if len(line) > MAX_QUOTED_CHARS:
        return line[:MAX_QUOTED_CHARS] + "…"
    return text if line == text else line  # A phrase that needs no change stays translatable.


def page_summary(body: bytes) -> str:
    """The text of a body that is not JSON. A web page is reduced to its title."""
    text = body.decode(errors="replace").strip()
    if not text.startswith("<"):
        return text or phrase("an empty body")
    title = re.search(r"<title[^<>]*>([^<]+)", text[:MAX_JUDGED_CHARS], re.IGNORECASE)
    if title:
        return phrase('a web page titled "{title}"', title=title[1].strip())
    return phrase("a web page")


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        payload = load(body)
    except ValueError:
        return {"message": page_summary(body)}
    if isinstance(payload, list) and payload:
        payload = payload[0]
    if not isinstance(payload, dict):
        return {"message": page_summary(body)}
    error = payload.get("error") or payload.get("base_resp")
    if isinstance(error, dict):
        return error
    return {"message": error} | payload if isinstance(error, str) else payload


def _message_in(error: dict[str, Any]) -> str:
    texts = (as_text(error.get(key)) for key in ("message", "detail", "msg", "status_msg"))
    said = next(filter(None, texts), None) or as_text(dump_text(error))
    # A router's own message is generic; what its upstream said is in `metadata.raw`.
    upstream = as_text(as_object(error.get("metadata")).get("raw"))
    return f"{said} ({upstream})" if upstream else said


def _header_wait_s(headers: Mapping[str, str], now: float) -> float | None:
    if (wait_ms := as_amount(headers.get("retry-after-ms"))) is not None:
        return wait_ms / 1000
    value = headers.get("retry-after", "")
    if (wait_s := as_amount(value)) is not None or not value:
        return wait_s
    from email.utils import mktime_tz, parsedate_tz

    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - now) if date else None
    except (ValueError, OverflowError):
        return None


def _body_wait_s(error: dict[str, Any], text: str, now: float) -> float | None:
    if (resets_at := as_amount(error.get("resets_at"))) is not None:
        return max(0.0, resets_at - now)
    if (wait_s := as_amount(error.get("resets_in_seconds"))) is not None:
        return wait_s
    for lead in ('"retrydelay":"', "(?:try again|retry) in "):
        if said := re.search(f"{lead}((?:{_TIME_SPAN})+)", text):
            return sum(float(n) * _UNIT_S[unit] for n, unit in re.findall(_TIME_SPAN, said[1]))
    return None
