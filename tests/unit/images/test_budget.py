import struct
from base64 import b64encode

from ama.domain.conversation.messages import Image, SystemMessage, Text, UserMessage
from ama.domain.images.limits import over_budget
from ama.domain.models.model import Model
from ama.domain.units import MB

RELAY = Model("relay", "m", "openai-completions", "https://relay.test")
ANTHROPIC = Model("anthropic", "m", "anthropic-messages", "https://api.anthropic.com")


def shown(mb=0, side=10):
    head = b64encode(b"\x89PNG\r\n\x1a\n" + bytes(8) + struct.pack(">II", side, 10)).decode()
    return UserMessage((Image(head.ljust(mb * MB, "A"), "image/png"),))


def test_a_request_within_budget_is_left_alone():
    assert over_budget([SystemMessage({}), UserMessage((Text("hi"),))], RELAY) == []
    assert over_budget([shown(4)] * 5, RELAY) == []
    assert over_budget([shown(4)] * 8, ANTHROPIC) == []


def test_the_oldest_go_at_once_to_below_sixty_percent():
    assert over_budget([shown(4)] * 6, RELAY) == [0, 1, 2, 3]


def test_text_counts_too():
    assert over_budget([UserMessage((Text("x" * MB),)), *[shown(4)] * 5], RELAY) == [1, 2, 3]


def test_an_image_too_large_for_a_new_endpoint_goes_unless_it_is_the_newest():
    messages = [shown(1), shown(6), shown(6)]
    assert over_budget(messages, ANTHROPIC) == []
    assert over_budget(messages, RELAY) == [1]
    assert over_budget([shown(1), shown(25)], RELAY) == [0]


def test_a_large_image_limits_the_count_to_twenty():
    assert over_budget([shown()] * 22, RELAY) == []
    assert over_budget([*[shown()] * 21, shown(side=2001)], RELAY) == [0, 1]


def test_messages_takes_a_hundred_images():
    assert over_budget([shown()] * 100, ANTHROPIC) == []
    assert over_budget([shown()] * 101, ANTHROPIC) == list(range(41))
