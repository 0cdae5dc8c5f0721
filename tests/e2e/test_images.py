"""Images, from a file to the wire."""

import base64
import os

import pytest
from PIL import Image

from ama.application.session.inbox import Prompt
from ama.domain.images.limits import OMITTED_IMAGE
from tests.support.live import CHANNELS, SONNET, Live, relay_config
from tests.support.relay import Call, Relay, Reply

BLIND = {"id": "blind", "input": ["text"]}


def saved(path, kind="PNG"):
    Image.frombytes("RGB", (4, 3), os.urandom(36)).save(path, kind)
    return base64.b64encode(path.read_bytes()).decode()


def images_in(request):
    shown = ((b.text,) if b.kind == "image" else b.images for b in request.blocks)
    return [image.rpartition(",")[2] for images in shown for image in images]


def test_print_mode_sends_each_image_by_its_header_or_refuses_before_any_request(ama):
    sent = [saved(ama.cwd / "a b.png"), saved(ama.cwd / "really-a-jpeg.png", "JPEG")]
    flags = ("--image", "a b.png", "--image", "really-a-jpeg.png")
    with Relay() as relay:
        ama.configure(**relay_config(relay, SONNET, BLIND))
        refused = ama("-p", "look", *flags, "--model", "relay/blind")
        assert (refused.returncode, relay.requests, ama.sessions()) == (2, [], [])
        assert "relay/blind" in refused.stderr
        assert ama("-p", "look", *flags).returncode == 0
    assert images_in(relay.requests[0]) == sent
    assert b'"image/jpeg"' in relay.requests[0].raw


@pytest.mark.parametrize("channel", CHANNELS)
async def test_read_shows_an_image_on_each_protocol_but_not_to_a_text_only_model(ama, channel):
    picture = saved(ama.cwd / "a.png")
    async with Live(ama) as live:
        config = relay_config(live.relay, SONNET, BLIND)
        for model, expected in ((SONNET, [picture]), ("blind", [])):
            await live.open(config=config, model=f"relay/{model}@{channel}")
            live.relay.script(Reply(calls=[Call("read", {"path": "a.png"})]))
            assert (await live.session.prompt(Prompt("look"))).text == "ok"
            assert images_in(live.relay.requests[-1]) == expected
            assert "a.png, 4x3" in live.relay.requests[-1].tool_results[0].text
        assert live.relay.rejections == []


async def test_old_images_go_once_and_the_cache_holds_afterwards_even_on_resuming(ama):
    Image.new("1", (2001, 1)).save(ama.cwd / "wide.png")
    async with Live(ama) as live:
        session = await live.open()
        wide = live.wiring.tools.images().load("wide.png", session.model)
        for text, count in (("one", 15), ("two", 10), ("three", 0)):
            await session.prompt(Prompt(text, (wide,) * count))
        await (await live.open("latest")).prompt(Prompt("four"))
        requests = live.relay.requests
        assert [len(images_in(request)) for request in requests] == [15, 10, 10, 10]
        assert OMITTED_IMAGE in requests[1].messages[0].text
        assert ama.sessions()[0].read_text().count('"image_budget"') == 1
        assert live.of_type("cache_miss") == []
        assert all(each.usage.cache_read >= requests[1].prompt_tokens for each in requests[2:])
