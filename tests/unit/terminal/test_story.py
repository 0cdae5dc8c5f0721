import re

from ama.application.events import MessageUpdate
from ama.domain.conversation.stream import BlockEnd, BlockStart, Delta
from ama.terminal.view.narrator import Narrator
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


def test_text_that_came_in_two_blocks_is_shown_as_one(page):
    sheet = type(page.face)()
    sheet.refresh = lambda: None
    page = Page(sheet, colours=False)
    narrator = Narrator(page, Story(page, "/"), "/", cache_notices=False)
    for index, text in enumerate(("lea", "king")):
        block = BlockStart("text_start", index), Delta("text_delta", index, text)
        for event in (*block, BlockEnd("text_end", index)):
            narrator(MessageUpdate(event))
    narrator.end()
    assert "leaking" in sheet.rows[-1]
