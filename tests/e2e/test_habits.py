"""What users and models bring from other agents, through the real tools and default rules."""

import shutil

import pytest

from ama.adapters.resources.markdown import parse_skill
from tests.support.live import Live, relay_config
from tests.support.relay import Call, Relay, Reply


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def step(name, **arguments):
    return Reply(calls=[Call(name, arguments)])


@pytest.fixture
def relay(ama):
    with Relay() as running:
        ama.configure(**relay_config(running))
        yield running


@pytest.mark.parametrize("kind", ["ask", "deny"])
def test_an_import_obeys_the_rules_for_read(ama, relay, kind):
    ama.configure(**relay_config(relay), permission={kind: ["Read(./private/**)"]})
    put(ama.cwd / "CLAUDE.md", "See @private/pay.md and @docs/style.md#lines")
    put(ama.cwd / "private/pay.md", "Salaries.")
    put(ama.cwd / "docs/style.md", "Short lines.")
    done = ama.here("-p", "--no-stdin", "hi")
    assert "Short lines." in relay.requests[0].system
    assert "Salaries." not in relay.requests[0].system
    assert "pay.md" in done.stderr


@pytest.mark.parametrize(
    "front",
    [
        '"description": "Ships it."\n"disable-model-invocation": true',
        "  description: Ships it.\n  disable-model-invocation: true",
        'description: "Ships\nit."\ndisable-model-invocation: true',
        "hint: [a] b: c\ndescription: Ships it.\ndisable-model-invocation: true # Risky.",
    ],
    ids=["quoted keys", "indented", "two lines", "beside an invalid entry"],
)
def test_front_matter_means_what_yaml_says(front):
    skill = parse_skill("/ship/SKILL.md", "/ship", f"---\n{front}\n---\nTag.")
    assert (skill.description, skill.is_offered) == ("Ships it.", False)


@pytest.mark.parametrize("name", [".claude/CLAUDE.md", ".claude/skills/ship/SKILL.md"])
def test_a_huge_file_is_skipped_in_plain_words(ama, relay, name):
    put(ama.home / name, "x" * 2_000_000)
    said = ama.here("-p", "--no-stdin", "hi").stderr
    assert f"Skipping {ama.home / name}: {ama.home / name} is over the limit" in said


def test_a_folder_is_listed_though_ls_is_off(ama, relay):
    put(ama.cwd / "my src/deep/a.py", "")
    put(ama.cwd / "my src/b.py", "")
    relay.script(step("list_directory", dir_path="my src"))
    assert ama.here("-p", "--no-stdin", "go").returncode == 0
    assert relay.requests[-1].tool_results[-1].text.split() == ["b.py", "deep/"]


@pytest.mark.parametrize("has_ripgrep", [True, False])
def test_grep_counts_the_matching_lines_of_each_file(ama, relay, monkeypatch, has_ripgrep):
    if not has_ripgrep:
        monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    put(ama.cwd / "a", "x\n" * 150)
    put(ama.cwd / "b", "x x\ny\n")
    put(ama.cwd / "c", "y\n")
    relay.script(step("Grep", pattern="x", output_mode="count"))
    ama.here("-p", "--no-stdin", "go")
    assert relay.requests[-1].tool_results[-1].text == "a:150\nb:1"


async def test_a_skill_that_a_reload_adds_is_read_unasked(ama):
    skill = ama.home / ".claude/skills/ship/SKILL.md"
    async with Live(ama) as live:
        session = await live.open()
        put(skill, "---\ndescription: How to release.\n---\nTag, then push.\n")
        session.reload()
        live.relay.script(step("read", path=str(skill)))
        await live.prompt(step_s=0)
        assert "Tag, then push." in live.relay.requests[-1].tool_results[-1].text


@pytest.mark.parametrize("loss", ["pruned", "summarized"])
async def test_a_file_that_has_left_the_context_is_not_written_whole(ama, loss):
    for number in range(14):
        put(ama.cwd / f"f{number}", f"line of file {number}\n" * 900)
    write = step("write", path="f0", content="new")
    async with Live(ama) as live:
        session = await live.open(config={"permission": {"mode": "auto-edit"}})
        live.relay.script(*(step("read", path=f"f{number}") for number in range(14)))
        await live.prompt(step_s=0)
        if loss == "summarized":
            live.relay.script(Reply("## Goal\n" + "The files f0 to f13 were read. " * 20))
            await session.compact()
        else:
            await live.clock.advance(7200)
        live.relay.script(write, step("read", path="f0", offset=800), write)
        await live.prompt(step_s=0)
        assert "has left your context" in live.relay.requests[-1].tool_results[-1].text
        assert (ama.cwd / "f0").read_text() != "new"
        live.relay.script(step("read", path="f0"), write)
        await live.prompt(step_s=0)
    assert (ama.cwd / "f0").read_text() == "new"
