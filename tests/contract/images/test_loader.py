import io
import random
import struct
import zlib
from base64 import b64decode
from dataclasses import replace

import pytest
from PIL import Image as Pillow

from ama.domain.errors import ToolError, UsageError
from ama.domain.images.header import Header, image_header
from tests.support.bench import SEEING, Bench


def picture(kind, size=(64, 48), mode="RGB", **options):
    noise = random.Random(0).randbytes(size[0] * size[1] * len(mode))
    buffer = io.BytesIO()
    Pillow.frombytes(mode, size, noise).save(buffer, kind, **options)
    return buffer.getvalue()


def opened(image):
    return Pillow.open(io.BytesIO(b64decode(image.data)))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("png", {}),
        ("jpeg", {"progressive": True}),
        ("webp", {}),
        ("webp", {"lossless": True}),
        ("webp", {"mode": "RGBA"}),
    ],
)
def test_the_header_decides_the_type_and_a_fitting_image_is_untouched(bench, kind, options):
    data = picture(kind, **options)
    bench.put("wrong.gif", data)
    image = bench.wiring.tools.images().load("wrong.gif", SEEING)
    assert (image.mime_type, b64decode(image.data)) == (f"image/{kind}", data)
    assert image_header(data) == Header(f"image/{kind}", 64, 48)


def test_a_gif_is_sent_as_a_png(bench):
    image = bench.wiring.tools.images().fit(picture("gif"), SEEING)
    assert (image.mime_type, opened(image).format, opened(image).size) == (
        "image/png",
        "PNG",
        (64, 48),
    )


def test_resizing_keeps_the_orientation(bench):
    exif = Pillow.Exif()
    exif[0x0112] = 6
    image = opened(
        bench.wiring.tools.images().fit(picture("jpeg", (10_000, 50), exif=exif), SEEING)
    )
    assert image.size == (40, 8000)
    assert 0x0112 not in image.getexif()


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_the_limit_is_the_endpoints_after_base64(bench, mode):
    data = picture("png", (1200, 1150), mode, compress_level=0)
    official = replace(SEEING, base_url="https://api.openai.com/v1")
    assert b64decode(bench.wiring.tools.images().fit(data, official).data) == data
    fitted = bench.wiring.tools.images().fit(data, SEEING)
    assert len(fitted.data) <= 5 * 1024 * 1024
    assert opened(fitted).mode == mode


def test_with_resizing_off_the_refusal_names_the_limit(tmp_path):
    images = Bench(tmp_path, config={"images": {"resize": "off"}}).wiring.tools.images()
    with pytest.raises(UsageError, match=r"8000 px.*images\.resize"):
        images.fit(picture("png", (8001, 1)), SEEING)


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.005, 0.6])
def test_a_cut_off_image_is_refused(bench, kind, kept):
    data = picture(kind)
    with pytest.raises(UsageError, match=r"damaged|not a whole"):
        bench.wiring.tools.images().fit(data[: int(len(data) * kept)], SEEING)


def test_a_png_loses_only_the_optional_chunk_whose_checksum_is_wrong(bench):
    whole, images = picture("png"), bench.wiring.tools.images()
    header, rest = whole[:33], whole[33:]
    comment = struct.pack(">I4s3sI", 3, b"tEXt", b"a\0b", 0)
    assert b64decode(images.fit(header + comment + rest, SEEING).data) == whole
    with pytest.raises(UsageError, match="damaged"):
        images.fit(whole[:-16] + bytes(4) + whole[-12:], SEEING)  # the pixels' checksum


def test_an_enormous_image_is_refused_unread(bench):
    with pytest.raises(UsageError, match="200 megapixels"):
        bench.wiring.tools.images().fit(
            picture("png")[:16] + struct.pack(">II", 20_000, 20_000), SEEING
        )
    with bench.put("big.png", picture("png")).open("ab") as file:
        file.truncate(2**30)
    with pytest.raises(UsageError, match=r"big\.png.*100 MB"):
        bench.wiring.tools.images().load("big.png", SEEING)


def claiming(kind, side, **options):
    """A small image whose header says that it is huge."""
    data, size = picture(kind, **options), struct.pack(">HH", 48, 64)
    if kind == "jpeg":
        return data.replace(b"\x08" + size, b"\x08" + struct.pack(">HH", side, side), 1)
    if kind == "gif":
        return data[:6] + struct.pack("<HH", side, side) + data[10:]
    head = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + head + struct.pack(">I", zlib.crc32(head)) + data[33:]


@pytest.mark.parametrize(
    ("kind", "options"), [("png", {}), ("gif", {}), ("jpeg", {"progressive": True})]
)
def test_an_image_that_would_fill_memory_is_refused_undecoded(bench, kind, options):
    with pytest.raises(UsageError, match=r"14000x14000.*160 MB of memory"):
        bench.wiring.tools.images().fit(claiming(kind, 14_000, **options), SEEING)


def test_a_huge_jpeg_is_decoded_smaller(bench):
    image = opened(bench.wiring.tools.images().fit(claiming("jpeg", 14_000), SEEING))
    assert image.size == (1750, 1750)


def test_a_fitting_jpeg_too_costly_to_decode_is_sent_unless_it_is_cut_off(bench):
    data = claiming("jpeg", 8000, progressive=True)
    assert b64decode(bench.wiring.tools.images().fit(data, SEEING).data) == data
    with pytest.raises(UsageError, match="cut off"):
        bench.wiring.tools.images().fit(data[:-100], SEEING)


@pytest.mark.parametrize(
    ("mode", "written", "seen"), [("RGB", (9, 99, 200), (9, 99, 200)), ("I;16", 0x8000, 128)]
)
def test_shrinking_keeps_the_colour_of_every_row(bench, mode, written, seen):
    buffer = io.BytesIO()
    Pillow.new(mode, (1001, 9001), written).save(buffer, "png", compress_level=1)
    image = opened(bench.wiring.tools.images().fit(buffer.getvalue(), SEEING))
    assert image.getcolors() == [(501 * 4501, seen)]


async def test_read_attaches_an_image_or_says_why_not(bench):
    bench.put("a", picture("png"))
    bench.put("cut", picture("png")[:100])
    assert (await bench.call("read", path="a")).content[1].mime_type == "image/png"
    with pytest.raises(ToolError, match="damaged"):
        await bench.call("read", path="cut")
    bench.model = replace(SEEING, accepts_images=False)
    text = await bench.text("read", path="a")
    assert text == "Image a, 64x48\n[The current model does not accept images.]"
    with pytest.raises(UsageError, match="Switch to a model"):
        bench.wiring.tools.images().load("a", bench.model)
