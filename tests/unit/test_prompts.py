import pytest

from ama.domain.extras.prompts import Skill, Template


@pytest.mark.parametrize(
    ("body", "arguments", "expected"),
    [
        ("Orders over $50.", "in May", "Orders over $50.\n\nin May"),
        ("Under $5 in $1", "a b c d e", "Under $5 in a\n\nb c d e"),
        ("$1.50, $1,000, $1k, $HOME", "x", "$1.50, $1,000, $1k, $HOME\n\nx"),
        ("Fix $ARGUMENTS.", 'the "a  b"\nbug', 'Fix the "a  b"\nbug.'),
        ("$ARGUMENTS[1] $ARGUMENTS[0]", "a b", "b a"),
        ("Review $1.", "a.py and\nits tests", "Review a.py.\n\nand\nits tests"),
        ("Do ${@:2}", "a b c", "Do b c\n\na"),
        ("$1_test.py, $2.", "a", "a_test.py, ."),
        ("${3}", "a b c", "c\n\na b"),
    ],
)
def test_arguments_always_arrive_and_other_dollar_text_stays(body, arguments, expected):
    assert Template("t", "", body).expand(arguments) == expected


def test_a_skill_takes_its_arguments_where_it_asks_for_them():
    assert "Tag v2 for $5." in Skill("s", "", "SKILL.md", "Tag $ARGUMENTS for $5.").expand("v2")
