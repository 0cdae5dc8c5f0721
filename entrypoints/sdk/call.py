"""Translates `complete` and `stream` into a bare call."""

from ama.application.bare_call import BareCall, BareRequest, Emit
from ama.application.host import as_tools
from ama.application.ports.tools import MakeTool
from ama.domain.conversation.messages import AssistantMessage, Message, Text, UserMessage
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.models.request import PayloadEditor
from ama.domain.phrase import phrase
from ama.domain.text import well_formed
from ama.domain.usage import Usage
from ama.sdk.options import CallOptions, Conversation
from ama.sdk.results import CutOff, Reply

_CUT_OFF = {
    "length": phrase("The reply hit its token limit. Raise max_tokens, or ask for less."),
    "refusal": phrase("The model or a content filter refused. Reword the prompt."),
}


async def call(
    bare_call: BareCall,
    make_tool: MakeTool,
    payload_editors: list[PayloadEditor],
    prompt: Conversation,
    options: CallOptions,
    emit: Emit | None,
) -> Reply:
    model = await bare_call.model(options.get("model"))
    system, messages = _split(prompt, model)
    request = BareRequest(
        model=model,
        messages=messages,
        system="\n\n".join(filter(None, (options.get("system"), *system))),
        images=options.get("images") or (),
        tools=tuple(each.spec for each in as_tools(options.get("tools") or (), make_tool).values()),
        thinking=options.get("thinking"),
        service_tier=options.get("service_tier"),
        max_tokens=options.get("max_tokens"),
        cache_key=options.get("cache_key"),
        payload_editors=payload_editors,
    )
    message, spent = await bare_call(request, emit)
    reply = Reply.of(message, spent)
    if problem := _CUT_OFF.get(message.stop_reason):
        raise CutOff(problem, reply, code=f"reply_{message.stop_reason}")
    return reply


def _split(prompt: Conversation, model: Model) -> tuple[list[str], list[Message]]:
    """Separate the system texts from the other messages."""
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
                    phrase(
                        "{said:.80} is no message. Give a reply's `message`, or a dict with a "
                        "`role` (system, user or assistant) and text as its `content`.",
                        said=repr(said),
                    )
                )
    return system, messages
