"""Approvals and the questions of slash commands, as the protocol's permission requests."""

from acp import schema

from ama.acp import content
from ama.acp.chat import Chat
from ama.acp.wire import Wire
from ama.application import events
from ama.application.ports.resources import Approval
from ama.common.commands.app import Answer, Question
from ama.common.language import tr, translate
from ama.domain.phrase import phrase
from ama.domain.text import one_line, spelled_out

_LABELS: dict[events.Decision, tuple[schema.PermissionOptionKind, str]] = {
    "allow": ("allow_once", phrase("Yes")),
    "allow_session": ("allow_always", phrase("Yes, and {rules} for this session")),
    "allow_always": ("allow_always", phrase("Yes, and {rules} always in this project")),
    "deny": ("reject_once", phrase("No")),
}


class Questions:
    def __init__(self, wire: Wire, chat: Chat) -> None:
        self._wire = wire
        self._chat = chat

    async def approve(self, request: events.PermissionRequest) -> Approval | None:
        """None if the question is dismissed."""
        answers = _answers(request)
        options = [_option(name, answer, request) for name, answer in answers.items()]
        # A sub-task's call, or one file of a patch, is shown only when it needs an answer.
        key = (request.context.tool_call_id, request.tool_name)
        running = None if request.context.task else self._chat.running.get(key)
        call_id = running or self._chat.start_call(request.tool_name, request.input)
        call = content.call_start(call_id, request.tool_name, request.input, self._chat.cwd)
        call.content = content.to_approve(request, self._chat.cwd)
        chosen = await self._ask(call, options, then="in_progress" if running else "completed")
        return answers.get(chosen or "")

    def offer(self, text: str) -> None:
        self._chat.notice(phrase("This prompt is no longer part of the conversation:"))
        self._chat.output(text)

    async def choose(self, question: Question) -> Answer | None:
        options = [
            schema.PermissionOption(
                option_id=str(position),
                kind="reject_once" if option.key == "n" else "allow_once",
                name=one_line(
                    " · ".join(map(translate, filter(None, (option.label, option.detail))))
                ),
            )
            for position, option in enumerate(question.options)
        ]
        call = schema.ToolCallStart(
            tool_call_id=next(self._chat.call_ids), title=translate(question.title)
        )
        self._chat.send(call)
        chosen = await self._ask(call, options, then="completed")
        return None if chosen is None else Answer(int(chosen))

    async def _ask(
        self,
        call: schema.ToolCallStart,
        options: list[schema.PermissionOption],
        then: schema.ToolCallStatus,
    ) -> str | None:
        fields = {name: getattr(call, name) for name in call.model_fields_set}
        waiting = schema.ToolCallUpdate(**{**fields, "status": "pending"})
        request = schema.RequestPermissionRequest(
            session_id=self._chat.session_id, tool_call=waiting, options=options
        )
        is_refused = True
        try:
            chosen = await self._wire.ask(request)
            is_refused = chosen in (None, "deny")
            return chosen
        finally:
            status = "failed" if is_refused else then
            self._chat.send(schema.ToolCallProgress(tool_call_id=call.tool_call_id, status=status))


def _answers(request: events.PermissionRequest) -> dict[str, Approval]:
    """By the option's id. An editor has no way to edit a rule, so each rule is an option."""
    if not request.rules_to_offer:
        return {"allow": Approval("allow"), "deny": Approval("deny")}
    wider = {"wider": request.wider_rules, "everyday": request.everyday_rules}
    return {
        "allow": Approval("allow"),
        "allow_session": Approval("allow_session"),
        **{name: Approval("allow_session", rules) for name, rules in wider.items() if rules},
        "allow_always": Approval("allow_always"),
        "deny": Approval("deny"),
    }


def _option(
    option_id: str, answer: Approval, request: events.PermissionRequest
) -> schema.PermissionOption:
    kind, label = _LABELS[answer.decision]
    rules = spelled_out(", ".join(answer.rules or request.rules))
    return schema.PermissionOption(option_id=option_id, kind=kind, name=tr(label, rules=rules))
