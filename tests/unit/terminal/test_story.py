import re

from ama.terminal.view.page import Page
from ama.terminal.view.story import Story


def test_a_command_typed_during_a_reply_breaks_neither_a_word_nor_a_fence(page):
    sheet = type(page.face)()
    story = Story(Page(sheet, colours=False), "/")
    story.stream("```\none\ntw", thinking=False)
    story.typed("/session")
    story.stream("o\n```\n**Done.**", thinking=False)
    story.end_text()
    shown = "\n".join(re.sub(r"\x1b\[[\d;]*m", "", row) for row in sheet.rows)
    assert shown == "\n```\none\n\n› /session\n\ntwo\n```\nDone."
