"""One model call with no session around it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ama.application.agent.build_request import edited_payload
from ama.application.agent.options import Extensions
from ama.application.call_model import CallWatcher
from ama.application.host import as_tools
from ama.container import Container
from ama.domain.conversation.messages import AssistantMessage, Message, Text, UserMessage
from ama.domain.conversation.repair import repair
from ama.domain.conversation.stream import BlockEvent, Delta, StreamEvent, StreamListener
from ama.domain.conversation.tally import Tally
from ama.domain.errors import UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.models.thinking import nearest_level
from ama.domain.text import well_formed
from ama.domain.usage import Usage
from ama.pictures import load_pictures
from ama.sdk.options import CallOptions, Conversation, check, check_options
from ama.sdk.results import CutOff, Reply

Emit = Callable[[BlockEvent], None]

_CUT_OFF = {
    "length": "The reply hit its token limit. Raise max_tokens, or ask for less.",
    "refusal": "The model or a content filter refused. Reword the prompt.",
}


class _Watcher(CallWatcher):
    def __init__(self, emit: Emit | None) -> None:
        self.tally = Tally()
        self._emit = emit
        self._delivered = False

    def attempt_started(self, request: ModelRequest) -> StreamListener | None:
        return partial(self._forward, self._emit) if self._emit else None

    def attempt_lost(self, reply: AssistantMessage) -> None:
        self.tally.add(reply)

    def wants_retry(self, failure: CallFailed) -> bool:
        """What the caller has read cannot be taken back."""
        return not self._delivered

    def _forward(self, emit: Emit, event: StreamEvent) -> None:
        if type(event) is Delta or isinstance(event, BlockEvent):
            self._delivered = True
            emit(event)


async def call(
    wiring: Container,
    extensions: Extensions,
    prompt: Conversation,
    options: CallOptions,
    emit: Emit | None,
) -> Reply:
    check_options(options, CallOptions)
    if not isinstance(prompt, str):
        check(messages=prompt)
    request = await _request(wiring, prompt, options)
    if editors := extensions.payload_editors:
        edit = partial(edited_payload, editors, wiring.startup.notify)
        request = replace(request, edit_payload=edit)
    watcher = _Watcher(emit)
    message = await wiring.models.call_model()(request, watcher, wiring.config.settings().retry)
    watcher.tally.add(message)
    reply = Reply.of(message, watcher.tally.own)
    if problem := _CUT_OFF.get(message.stop_reason):
        raise CutOff(problem, reply, code=f"reply_{message.stop_reason}")
    return reply


async def _request(wiring: Container, prompt: Conversation, options: CallOptions) -> ModelRequest:
    reference, settings = options.get("model"), wiring.config.settings()
    model = (
        wiring.models.resolve_model()(reference)
        if reference
        else await wiring.agent.default_model()()
    )
    system, messages = _split(prompt, model)
    if images := await load_pictures(wiring.agent.images, options.get("images") or (), model):
        asked = messages.pop() if messages and messages[-1].role == "user" else None
        words = asked.content if isinstance(asked, UserMessage) else ()
        messages.append(UserMessage(words + images))
    if not (history := repair(messages, model)):
        raise UsageError("The prompt is empty. Give some text, or a list of messages.")
    tools = as_tools(options.get("tools") or (), wiring.hosts.function_tool)
    return ModelRequest(
        model=model,
        messages=history,
        system="\n\n".join(filter(None, (options.get("system"), *system))),
        tools=tuple(each.spec for each in tools.values()),
        thinking=nearest_level(model, options.get("thinking") or settings.thinking_level),
        max_tokens=options.get("max_tokens"),
        retention=settings.cache.retention or "short",
        cache_key=options.get("cache_key"),
    )


def _split(prompt: Conversation, model: Model) -> tuple[list[str], list[Message]]:
    """The system texts, and the rest."""
    system: list[str] = []
    messages: list[Message] = []
    for said in [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt:
        match said:
            case {"role": "system" | "user" | "assistant", "content": str(t)} if not t.strip():
                pass
            case {"role": "system", "content": str(text)}:
                system.append(text)
            case {"role": "user", "content": str(text)}:
                messages.append(UserMessage((Text(well_formed(text)),)))
            case {"role": "assistant", "content": str(text)}:
                origin = (model.api, model.provider, model.id)
                content = (Text(well_formed(text)),)
                messages.append(AssistantMessage(content, *origin, Usage(), "stop"))
            case _ if isinstance(said, Message):
                messages.append(said)
            case _:
                raise UsageError(
                    f"{said!r:.80} is no message. Give a reply's `message`, or a dict with a "
                    "`role` (system, user or assistant) and text as its `content`."
                )
    return system, messages
