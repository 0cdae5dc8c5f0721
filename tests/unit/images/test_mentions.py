import pytest

from ama.domain.images.mentions import image_mentions

FILES = {
    "a.png",
    "b.JPG",
    "/p/My Shot.png",
    "Shot.png",
    "C:\\p\\a b.gif",
    "C:/p/a.gif",
    "it's.webp",
}


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("compare @a.png with (b.JPG), then a.png.", ["a.png", "b.JPG"]),
        ("see /p/My Shot.png please", ["/p/My Shot.png"]),
        ("see /p/My\\ Shot.png", ["/p/My Shot.png"]),
        ('see @"/p/My Shot.png"', ["/p/My Shot.png"]),
        ("'it'\\''s.webp'", ["it's.webp"]),
        ("file:///p/My%20Shot.png\nfile:///C:/p/a.gif", ["/p/My Shot.png", "C:/p/a.gif"]),
        ('"C:\\p\\a b.gif"', ["C:\\p\\a b.gif"]),
        ("missing.png data.png a.png.bak a.pngx https://x.test/a.png", []),
    ],
)
def test_mentions_are_found_as_people_type_paste_and_drop_them(line, paths):
    assert image_mentions(line, FILES.__contains__) == paths
