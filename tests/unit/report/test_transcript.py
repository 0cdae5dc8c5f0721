from dataclasses import replace

from ama.domain.conversation.entries import SessionInfo
from ama.domain.conversation.messages import Text, ToolResultMessage
from ama.domain.report.transcript import markdown
from tests.support.sessions import chain, header, one_of_everything, reply, user


def page(*items):
    return markdown(header(), chain(*items))


def test_the_conversation_is_shown_and_the_bookkeeping_is_not():
    text = markdown(header(), one_of_everything())
    assert text.startswith("# Shop\n")
    assert "## User\n\nLook.\n\n[image/png]\n\n## Assistant\n\n> Hm.\n\nCalls `read`:" in text
    assert not any(hidden in text for hidden in ("Be brief", "Stopped", "AAAA", "hologram"))


def test_tool_output_cannot_leave_its_code_block():
    result = ToolResultMessage("c", "bash", (Text("`\x1b[0m``\n# no heading"),))
    assert "````\n```\n# no heading\n````" in page(result)


def test_a_reply_cut_off_in_a_code_block_says_so_and_closes_it():
    cut = replace(reply(), content=(Text("```py\nx = 1"),), stop_reason="length")
    assert "x = 1\n```\n\n**Cut off at the output limit.**\n\n## User" in page(cut, user("more"))


def test_a_name_stays_one_line_of_text():
    assert page(SessionInfo("<b>\n# x")).startswith("# \\<b\\> \\# x\n")
