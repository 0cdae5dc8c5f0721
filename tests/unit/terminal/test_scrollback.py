import re

from ama.application.events import MessageUpdate
from ama.domain.conversation.stream import BlockEnd, BlockStart, Delta
from ama.terminal.view.event_renderer import EventRenderer
from ama.terminal.view.printer import Printer
from ama.terminal.view.scrollback import Scrollback


def test_a_command_typed_during_a_reply_breaks_neither_a_word_nor_a_fence(printer):
    sheet = type(printer.ui)()
    scrollback = Scrollback(Printer(sheet, colours=False), "/")
    scrollback.stream("```\none\ntw", thinking=False)
    scrollback.typed("/session")
    scrollback.stream("o\n```\n**Done.**", thinking=False)
    scrollback.end_text()
    shown = "\n".join(re.sub(r"\x1b\[[\d;]*m", "", row) for row in sheet.rows)
    assert shown == "\n```\none\n\n› /session\n\ntwo\n```\nDone."


def test_text_that_came_in_two_blocks_is_shown_as_one(printer):
    sheet = type(printer.ui)()
    sheet.refresh = lambda: None
    printer = Printer(sheet, colours=False)
    renderer = EventRenderer(printer, Scrollback(printer, "/"), "/", cache_notices=False)
    for index, text in enumerate(("lea", "king")):
        block = BlockStart("text_start", index), Delta("text_delta", index, text)
        for event in (*block, BlockEnd("text_end", index)):
            renderer(MessageUpdate(event))
    renderer.end()
    assert "leaking" in sheet.rows[-1]
