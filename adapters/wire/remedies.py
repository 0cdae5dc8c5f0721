"""How encoders read a request's remedies. The `corrections` package picks them."""

from collections.abc import Mapping

from ama.domain.models.failure import OMIT
from ama.domain.models.request import ModelRequest

DROP_UNBOUND_THINKING = "drop_unbound_thinking"
FORGET_THINKING = "forget_thinking"
"""Subject: the timestamp of the newest reply to send without thinking. Later replies keep theirs,
so the prefix holds from then on."""
BETA_HEADER = "anthropic-beta"
ESSENTIAL_FIELDS = frozenset(
    {"model", "stream", "store", "tools"}
    | {"messages", "input", "contents", "system", "instructions", "systemInstruction"}
)
"""No remedy leaves these out."""


def subjects(request: ModelRequest, kind: str) -> list[str]:
    """The subjects of the request's remedies of this kind; empty if it has none."""
    return [remedy.subject for remedy in request.remedies if remedy.kind == kind]


def omitted_fields(request: ModelRequest) -> set[str]:
    return {*request.model.compat.omit_fields, *set(subjects(request, OMIT)) - ESSENTIAL_FIELDS}


def forgotten_until_ms(request: ModelRequest) -> int:
    times = (int(time) for time in subjects(request, FORGET_THINKING) if time.isdecimal())
    return max(times, default=-1)


def betas_in(headers: Mapping[str, str]) -> list[str]:
    return headers.get(BETA_HEADER, "").replace(",", " ").split()


def without_refused_betas(request: ModelRequest, headers: Mapping[str, str]) -> dict[str, str]:
    refused = subjects(request, OMIT)
    kept = [beta for beta in betas_in(headers) if f"{BETA_HEADER}: {beta}" not in refused]
    others = {name: text for name, text in headers.items() if name != BETA_HEADER}
    return others | {BETA_HEADER: ",".join(kept)} if kept and BETA_HEADER not in refused else others
