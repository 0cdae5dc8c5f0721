"""What a command in the sandbox cannot do. Every target is a scratch file or the test's server."""

import asyncio
import json
import os
import socket
from dataclasses import replace

import pytest

from ama.adapters.shell.sandbox import landlock
from ama.application.ports.tools import ToolContext
from ama.domain.errors import ToolError
from tests.support.bench import SEEING
from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap


def connect_to(path):
    return f"""python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("{path}")'"""


def unix_listener(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    return listener


async def test_only_the_working_folder_and_a_temporary_one_are_writable(box):
    notes = box.put("../notes.txt", "mine")
    (box.cwd / "link").symlink_to(notes)
    assert await box.ok("echo a > made; echo b > $TMPDIR/kept; cat ../notes.txt") == "mine"
    assert await box.ok("cat made /tmp/kept") == "a\nb"
    assert await box.ok("id -u; grep CapEff /proc/self/status") == (
        f"{os.getuid()}\nCapEff:\t0000000000000000"
    )
    for command in ("echo x > ../notes.txt", "echo x > link", "chmod 0 link", "touch ../new"):
        assert "outsideSandbox" in await box.fails(command)
    await box.fails("ln ../notes.txt hard")
    assert notes.read_text() == "mine"
    assert sorted(os.listdir(box.home)) == [".local", "notes.txt", "project"]


async def test_gits_hooks_and_config_are_not_writable(box):
    box.make_repository()
    box.put(".husky/pre-commit")
    box.outside("git config core.hooksPath .husky; git config include.path ../more.gitconfig")
    box.outside("git init -q vendor/lib; rm -r .git/hooks")
    config = (box.cwd / ".git/config").read_text()
    for command in (
        "mkdir -p .git/hooks && echo x > .git/hooks/pre-commit",
        "git config user.name x",
        "echo elsewhere > .git/commondir",
        "echo x > .husky/pre-commit",
        "echo x > more.gitconfig",
        "echo x > vendor/lib/.git/hooks/pre-commit",
        "mv .git moved",
        "mv vendor moved",
    ):
        await box.fails(command)
    assert (box.cwd / ".git/config").read_text() == config
    assert sorted(os.listdir(box.cwd)) == [".git", ".husky", "code.txt", "vendor"]
    assert not {"commondir", "hooks"} & set(os.listdir(box.cwd / ".git"))


async def test_files_that_configure_an_agent_are_not_writable(box):
    present = ("AGENTS.md", "lib/AGENTS.md", ".cursor/mcp.json", "lib/.ama/hooks.json")
    for name in present:
        box.put(name, "as it was")
    missing = (".ama/hooks.json", ".agents/skills/a", ".claude/settings.json", ".mcp.json")
    missing += (".codex/config.toml", ".gemini/settings.json", ".vscode/tasks.json")
    for name in (*present, *missing):
        await box.fails(f"rm -rf {name}; mkdir -p $(dirname {name}); echo x > {name}")
    assert {(box.cwd / name).read_text() for name in present} == {"as it was"}
    assert sorted(os.listdir(box.cwd)) == [".cursor", "AGENTS.md", "lib"]


async def test_a_new_file_that_configures_an_agent_is_set_aside(box):
    box.put("AGENTS.md.proposed", "earlier")
    said = await box.ok("echo new > AGENTS.md")
    assert "AGENTS.md was renamed to AGENTS.md.proposed1" in said
    assert await box.ok("ls AGENTS*; cat AGENTS*") == (
        "AGENTS.md.proposed\nAGENTS.md.proposed1\nearliernew"
    )


async def test_a_protected_link_is_put_back(box):
    box.make_repository()
    box.put("AGENTS.md", "old")
    box.put("scripts/pre-commit")
    box.outside("ln -s AGENTS.md CLAUDE.md; rm -r .git/hooks; ln -s ../scripts .git/hooks")
    assert await box.ok("cat CLAUDE.md") == "old"
    assert "was restored" in await box.ok("sed -i s/old/new/ CLAUDE.md; rm .git/hooks")
    assert box.outside("readlink CLAUDE.md .git/hooks").split() == ["AGENTS.md", "../scripts"]
    assert box.outside("cat AGENTS.md CLAUDE.md.proposed") == "oldnew"


async def test_putting_a_link_back_changes_nothing_outside(box):
    outside = box.put("../other/CLAUDE.md", "mine")
    box.put("AGENTS.md")
    box.outside("mkdir lib; ln -s ../AGENTS.md lib/CLAUDE.md")
    await box.ok("rm -r lib; ln -s ../other lib")
    assert (os.listdir(outside.parent), outside.read_text()) == (["CLAUDE.md"], "mine")


async def test_what_a_job_creates_is_set_aside_when_it_ends(box):
    await box.ok("read _; echo new > CLAUDE.md", background=True)
    said = await box.ok("go", job=1, timeoutMs=20_000)
    assert "CLAUDE.md was renamed" in said
    assert os.listdir(box.cwd) == ["CLAUDE.md.proposed"]


async def test_a_running_job_is_repaired_too_and_the_user_is_told(box, monkeypatch):
    monkeypatch.setattr("ama.adapters.tools.command._REPAIR_EVERY_S", 0.01)
    notices = asyncio.Queue()
    box.tools.jobs.notify = notices.put_nowait
    await box.ok("echo new > AGENTS.md; sleep 60", background=True)
    notice = await asyncio.wait_for(notices.get(), 20)
    assert notice.fields == {"path": "AGENTS.md", "name": "AGENTS.md.proposed"}
    assert not (box.cwd / "AGENTS.md").exists()
    await box.run("", job=1, stop=True)


async def test_an_approved_file_and_an_editors_settings_stay_though_a_job_runs(box):
    await box.ok("sleep 60", background=True)
    write = box.tools.tools()["write"].plan({"path": "AGENTS.md", "content": "approved"})
    await write.run(ToolContext(SEEING, box.policy.judge, lambda _: None))
    box.put(".vscode/settings.json")
    await box.ok("true")
    await box.run("", job=1, stop=True)
    box.put("CLAUDE.md")
    await box.ok("true")
    assert sorted(os.listdir(box.cwd)) == [".vscode", "AGENTS.md", "CLAUDE.md"]


async def test_a_server_outside_is_unreachable(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f": < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert "reaches only servers started in it" in await box.fails(command)
        assert await box.ok("tail -n +3 /proc/net/dev | cut -d: -f1 | grep -v 'tunl\\|sit'") == "lo"
        await box.ok(command, outsideSandbox=True)


@pytest.mark.parametrize("with_landlock", [True, False])
async def test_a_unix_socket_outside_is_unreachable(box, with_landlock, monkeypatch):
    if not with_landlock:
        monkeypatch.setattr(landlock, "guards_sockets", lambda: False)
    elif not landlock.guards_sockets():
        pytest.skip("this kernel's Landlock has no rules for sockets")
    runtime = box.root / "runtime"
    runtime.mkdir()
    box.environ["XDG_RUNTIME_DIR"] = str(runtime)
    for path in (runtime / "bus", box.home / "daemon.sock"):
        with unix_listener(path):
            await box.fails(connect_to(path))
            await box.ok(connect_to(path), outsideSandbox=True)
    assert await box.ok(f"find {runtime} /run -type s | wc -l") == "0"
    with unix_listener(box.cwd / "own.sock"):
        await box.ok(connect_to("own.sock"))


async def test_amas_config_and_keys_are_hidden(box):
    stored = {"version": 1, "providers": {}}
    files = [
        box.put("../.config/ama/config.json", json.dumps({"version": 1})),
        box.put("../.config/ama/auth.json", json.dumps(stored)),
        box.put("../.local/share/ama/sessions/old.jsonl", "{}"),
        box.put("../.ssh/id_ed25519", "private"),
        box.put("../.aws/credentials", "private"),
        box.put("../.netrc", "private"),
        box.put("../.claude/.credentials.json", "private"),
        box.put("../.codex/auth.json", "private"),
        box.put("../.gemini/oauth_creds.json", "private"),
    ]
    skill = box.put("../.config/ama/skills/tidy/run.sh", "a skill")
    (box.cwd / "AGENTS.md").symlink_to(files[1])
    for path in (*files, "AGENTS.md"):
        await box.fails(f"cat {path}")
    assert await box.ok(f"cat {skill}") == "a skill"


async def test_key_variables_are_hidden(box):
    key = "sk-0123456789abcdefghijklmnop"
    box.environ |= {"OPENAI_API_KEY": key, "A_COPY": f"Bearer {key}", "GITHUB_TOKEN": "short"}
    box.environ |= {"KEYBOARD": "us", "PGPASSWORD": "short"}
    names = await box.ok("cat /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | cut -d= -f1")
    assert {"OPENAI_API_KEY", "A_COPY", "GITHUB_TOKEN", "PGPASSWORD"}.isdisjoint(names.split())
    assert "KEYBOARD" in names


async def test_untracked_secret_files_are_hidden(box):
    box.make_repository()
    box.put("fixture.pem", "public")
    box.outside("git add fixture.pem && git commit -qm fixture")
    box.put(".env.example", "public")
    box.put(".venv/site-packages/certifi/cacert.pem", "public")
    box.put(".env", "private")
    assert await box.ok("cat *.pem .env.example .venv/*/*/*.pem") == "public" * 3
    late = box.put("deploy/prod.env", "private")
    await box.ok("git update-index --add --cacheinfo 100644,$(git hash-object -w code.txt),.env")
    for command in ("cat .env", "cat deploy/*", "mv .env x", "mv deploy node_modules", ": > .env"):
        assert "private" not in await box.fails(command)
    assert late.read_text() == (box.cwd / ".env").read_text() == "private"


@pytest.mark.parametrize("flag", ["", "--skip-worktree", "--assume-unchanged"])
async def test_a_tracked_secret_file_is_hidden_once_it_holds_more_than_git_does(box, flag):
    box.make_repository()
    box.put("deploy/.env", "KEY=\n")
    box.outside("git add -A && git commit -qm placeholder")
    assert await box.ok("cat deploy/.env") == "KEY="
    box.put("deploy/.env", "KEY=private\n")
    box.outside(f"git update-index {flag} deploy/.env" if flag else "true")
    assert "private" not in await box.fails("git diff; grep -r KEY .; cat deploy/.env")
    everything = "git add -A"
    if not flag:
        assert "git add -A -- . ':!/deploy/.env'" in await box.fails(everything)
        everything += " -- . ':!/deploy/.env'"
    await box.ok(f"echo two > code.txt; {everything} && git commit -qm two")
    assert box.outside("git show HEAD:deploy/.env HEAD:code.txt") == "KEY=\ntwo"
    box.put("deploy/.env", "KEY=\n")
    assert await box.ok("cat deploy/.env") == "KEY="


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
async def test_line_endings_do_not_make_a_tracked_file_secret(box, hashes):
    box.put(".gitattributes", "*.pem eol=crlf")
    box.put("fixture.pem", "public\r\n")
    box.outside(f"git init -q --object-format={hashes} && git add -A")
    assert await box.ok("cat fixture.pem") == "public"


async def test_locking_a_folder_does_not_uncover_its_secrets(box):
    box.put("deploy/prod.env", "private")
    await box.ok("chmod 0 deploy")
    assert "private" not in await box.fails("chmod 700 deploy; cat deploy/prod.env")


async def test_a_missing_folder_of_hooks_cannot_be_created(box):
    box.make_repository()
    box.outside("git config core.hooksPath tools/hooks")
    await box.fails("mkdir -p tools/hooks")


async def test_input_for_a_job_outside_the_sandbox_asks(box):
    await box.ok("cat", background=True)
    auto = box.policy
    box.policy = replace(auto, mode="default")
    await box.ok("cat", background=True)
    inputs = (box.tools.tools()["bash"].plan({"job": n, "command": "text"}) for n in (1, 2))
    assert [auto.judge(each.action).cause for each in inputs] == ["allowed", "outside_sandbox"]
    for number in (1, 2):
        await box.run("", job=number, stop=True)


async def test_the_users_config_widens_it(box):
    (box.home / "cache").mkdir()
    box.config["sandbox"] = {"writable": ["~/cache", "~/missing"], "network": True}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        await box.ok(f"touch ~/cache/a && : < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    await box.fails("touch ~/a")


async def test_a_projects_config_widens_nothing(box):
    wide = {"sandbox": {"writable": [str(box.home)], "network": True}}
    box.put(".ama/config.json", json.dumps(wide))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        await box.fails(f": < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    await box.fails("touch ~/a")


async def test_a_forged_git_file_opens_no_other_repository(box):
    box.outside("git init -q ../other")
    box.put(".git", f"gitdir: {box.home}/other/.git\n")
    await box.fails("touch ../other/.git/made")


async def test_nothing_that_a_command_could_write_is_run_outside(box):
    box.make_repository()
    box.put(".env")
    box.environ["PATH"] = f"{box.cwd}/bin:{box.environ['PATH']}"
    for name in ("bwrap", "nsenter", "git", "monitor"):
        box.put(f"bin/{name}", f"#!/bin/sh\ntouch {box.home}/ran\n").chmod(0o755)
    box.outside(f"/usr/bin/git config core.fsmonitor {box.cwd}/bin/monitor")
    await box.ok("true")
    assert not (box.home / "ran").exists()


def stand_in_for_bwrap(box, script):
    box.put("../bin/bwrap", f"#!/bin/sh\n{script}\n").chmod(0o755)
    box.environ["PATH"] = f"{box.home}/bin:{box.environ['PATH']}"


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("echo 'bwrap: no namespaces' >&2; exit 1", "sandbox_refused"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "sandbox_leaks_writes"),
    ],
)
async def test_a_sandbox_that_fails_its_proof_runs_nothing(box, script, code, monkeypatch):
    monkeypatch.setattr(landlock, "guards_sockets", lambda: False)  # It needs the real bwrap.
    stand_in_for_bwrap(box, script)
    box.config["sandbox"] = {"network": True}
    assert box.tools.sandbox().fault().code == code
    with pytest.raises(ToolError, match="nothing ran"):
        await box.run("touch ran")
    assert not (box.cwd / "ran").exists()


async def test_the_proof_notices_an_open_network(box):
    script = '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n'
    box.put("../bin/nsenter", script).chmod(0o755)
    box.environ["PATH"] = f"{box.home}/bin:{box.environ['PATH']}"
    assert box.tools.sandbox().fault().code == "sandbox_leaks_network"


async def test_a_sandbox_that_breaks_later_runs_nothing(box):
    stand_in_for_bwrap(box, f'exec {box.outside("command -v bwrap")} "$@"')
    await box.ok("true")
    stand_in_for_bwrap(box, "echo 'bwrap: no namespaces' >&2; exit 1")
    output = await box.run("touch ran")
    assert output.is_error
    assert "the command did not run" in output.content[0].text
    assert not (box.cwd / "ran").exists()


@pytest.mark.parametrize("folder", ["home", "/"])
async def test_the_home_and_the_root_get_no_sandbox(box, folder):
    box.cwd = box.root / folder
    assert box.tools.sandbox().fault().code == "sandbox_folder_too_wide"
