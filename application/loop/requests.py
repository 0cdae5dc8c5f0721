"""The session's next request, which always extends its last."""

from dataclasses import field
from typing import Any

from ama.application.cache.keeper import CacheKeeper
from ama.application.loop.model_choice import ModelChoice
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.domain.conversation.entries import Custom
from ama.domain.models.failure import Remedy
from ama.domain.models.request import ModelRequest, PayloadEditor
from ama.domain.notice import Notice, Notify
from ama.domain.value import component

_REMEDY_MARK = "ama.remedy"


@component
class Requests:
    transcript: Transcript
    choice: ModelChoice
    cache: CacheKeeper
    bus: EventBus
    cache_key: str
    payload_editors: list[PayloadEditor]
    wants_flex: bool
    payload_replaced: bool = False
    """Whether a host changed the latest body."""
    _remedies: set[Remedy] = field(default_factory=set)
    _told: set[str] = field(default_factory=set)
    """The notices given for remedies that every request needs anew."""
    _without_flex: list[Notice] = field(default_factory=list)
    """The notices given for models that have no flex tier."""

    def __post_init__(self) -> None:
        for data in self.transcript.custom_data(_REMEDY_MARK):
            if isinstance(data, dict):
                kind, subject = str(data.get("kind", "")), str(data.get("subject", ""))
                self._remedies.add(Remedy(kind, subject, per_session=True))

    def next(self) -> ModelRequest:
        context, model = self.transcript.context, self.choice.model
        if self.wants_flex and not model.compat.supports_flex_tier:
            notice = Notice("flex_not_offered", {"model": str(model.ref)})
            if notice not in self._without_flex:
                self._tell(notice)
        ends = context.pruned.batch_ends if context.pruned else []
        pruned_through = ends[-2:] if context.rewritten else ends[-1:]
        return ModelRequest(
            model=model,
            messages=context.messages_for(model),
            system=context.instructions.system_prompt,
            tools=context.instructions.tools,
            thinking=self.choice.thinking,
            prompt_tokens=context.tokens,
            retention=self.cache.view.retention_for(model),
            pruned_through=tuple(pruned_through),
            cache_key=self.cache_key,
            wants_flex=self.wants_flex,
            remedies=frozenset(self._remedies),
            edit_payload=self._edit_payload if self.payload_editors else None,
        )

    def adopt(self, remedy: Remedy) -> None:
        if remedy.advice and remedy.advice.code not in self._told:
            self._tell(remedy.advice)
            if not remedy.keep_s:
                self._told.add(remedy.advice.code)
        if remedy.per_session:
            self._remedies.add(remedy)
            data = {"kind": remedy.kind, "subject": remedy.subject}
            self.transcript.append(Custom(_REMEDY_MARK, data))

    def _tell(self, notice: Notice) -> None:
        self.bus.notify(notice)
        if notice.code == "flex_not_offered":
            self._without_flex.append(notice)

    def _edit_payload(self, payload: dict[str, Any]) -> dict[str, Any] | None:
        edited = edited_payload(self.payload_editors, self.bus.notify, payload)
        self.payload_replaced = edited is not None
        return edited


def edited_payload(
    editors: list[PayloadEditor], notify: Notify, payload: dict[str, Any]
) -> dict[str, Any] | None:
    """None if every editor left it alone."""
    edited = None
    for editor in editors:
        try:
            edited = editor(edited or payload) or edited
        except Exception as error:
            notify(Notice("payload_handler_failed", {"error": repr(error)}))
    return edited
