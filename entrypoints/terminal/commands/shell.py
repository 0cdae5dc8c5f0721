"""`!command` and `!!command`."""

from ama.terminal.conversation import Conversation


async def run_shell(talk: Conversation, typed: str) -> None:
    is_private = typed.startswith("!!")
    command = typed.removeprefix("!!" if is_private else "!").strip()
    talk.require_idle()
    await talk.errand("Running", talk.session.run_shell(command, tell_model=not is_private))
