"""Says what ama has learnt from servers' refusals, for `ama doctor`."""

from ama.application.ports.models import Corrections
from ama.application.ports.system import Clock
from ama.domain.models.failure import LEVEL, LIMIT, OMIT, SWITCH
from ama.domain.phrase import phrase, translatable
from ama.domain.units import duration

_SETTING = translatable("{model} at {url} is used with {setting}. This expires in {time}.")
_SENTENCES = translatable(
    {
        OMIT: "{model} at {url} refuses {subject}, so it is left out. This expires in {time}.",
        LEVEL: "{model} at {url} lacks the thinking level {subject}. This expires in {time}.",
        LIMIT: _SETTING,
        SWITCH: _SETTING,
    }
)


def describe_corrections(corrections: Corrections, clock: Clock) -> list[str]:
    lines = [
        phrase(
            sentence,
            model=each.model_id,
            url=each.url,
            subject=each.remedy.subject,
            setting=each.remedy.as_setting,
            time=duration(each.expires_at - clock.now()),
        )
        for each in corrections.current()
        if (sentence := _SENTENCES.get(each.remedy.kind))
    ]
    return [*lines, phrase("`ama doctor --forget` forgets all that was learnt.")] if lines else []
