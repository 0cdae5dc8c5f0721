from types import SimpleNamespace

from ama.common.commands.app import ask_about_plan
from ama.terminal.inline.dialog import Dialog


async def test_a_message_that_starts_with_a_steps_number_approves_no_plan():
    typed = []

    async def choose(question):
        dialog = Dialog(question, typed.append)
        for key in "123y":
            dialog._type(SimpleNamespace(data=key, key_sequence=[SimpleNamespace(key=key)]))
        dialog._choose()
        return await dialog.answer

    assert await ask_about_plan(SimpleNamespace(choose=choose), uninvited=True) is None
    assert typed == list("123y")
