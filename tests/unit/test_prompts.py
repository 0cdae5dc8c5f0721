import pytest

from ama.adapters.resources.markdown import parse_template, split_front_matter
from ama.domain.resources.prompts import Skill, Template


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
    skill = Skill("s", "", "SKILL.md", "From $ARGUMENTS[1] to $ARGUMENTS[0].")
    assert "From a b to c." in skill.expand('c "a b"')
    assert skill.body in skill.restored()


@pytest.mark.parametrize(
    ("folder", "body", "expected"),
    [
        (".claude/commands", "Move $0 to $1 for $5, or $0.50.", "Move a to b for $5, or $0.50."),
        (".claude/commands", "Move $1 to $2.", "Move a to b."),
        (".ama/prompts", "Move $1 to $2 for $0.", "Move a to b for $0."),
    ],
)
def test_only_claude_codes_commands_may_count_from_zero(folder, body, expected):
    assert parse_template(f"/app/{folder}/t.md", "t", body).expand("a b") == expected


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Fix: it all", "Fix: it all"),
        ('"Fix: it all"', "Fix: it all"),
        (">- # folded\n  Fix: it\n\n  all", "Fix: it all"),
        ("'It''s C# code'", "It's C# code"),
        (r'"\u4f60 \"a\""', '\u4f60 "a"'),
        ("[beta] Ship it", "[beta] Ship it"),
        ("[file]", "[file]"),
        ("`make` it", "`make` it"),
        ('"Quoted" and not', '"Quoted" and not'),
        ("no", "no"),
    ],
)
def test_front_matter_is_read_as_yaml_and_as_people_write_it(written, meant):
    text = f"---\ndescription: {written}\nname: fix # a note\n---\nBody\n"
    assert split_front_matter(text) == ({"description": meant, "name": "fix"}, "Body")
