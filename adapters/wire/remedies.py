"""The changes that can be made to a refused request, as encoders read them."""

from ama.domain.models.request import ModelRequest

OMIT_FIELDS = "omit_fields"
"""Subject: the names, joined by commas."""
DROP_UNBOUND_THINKING = "drop_unbound_thinking"
FORGET_THINKING = "forget_thinking"
"""Subject: the timestamp of the newest reply to send without thinking. Later replies keep theirs,
so the prefix holds from then on."""
SYSTEM_AS_USER = "system_as_user"
INSTRUCTIONS_AS_MESSAGE = "instructions_as_message"


def subjects(request: ModelRequest, kind: str) -> list[str]:
    return [remedy.subject for remedy in request.remedies if remedy.kind == kind]


def omitted_fields(request: ModelRequest) -> set[str]:
    refused = (name for names in subjects(request, OMIT_FIELDS) for name in names.split(","))
    return {*request.model.compat.omit_fields, *refused}


def forgotten_until_ms(request: ModelRequest) -> int:
    times = (int(time) for time in subjects(request, FORGET_THINKING) if time.isdecimal())
    return max(times, default=-1)
