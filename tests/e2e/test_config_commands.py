import json
import os
import pty

KEY = "sk-0123456789abcdef"


def stored(ama):
    return json.loads((ama.config_dir / "auth.json").read_text())["providers"]


def test_init_never_replaces_a_config_but_renews_the_schema(ama):
    assert "config.json: created" in ama("init").stdout
    config, schema = ama.config_dir / "config.json", ama.config_dir / "config.schema.json"
    config.write_text("mine")
    schema.write_text("stale")
    again = ama("init", "--force").stdout
    assert "config.json: already exists, left unchanged" in again
    assert "ama doctor" in again
    assert (config.read_text(), json.loads(schema.read_text())["type"]) == ("mine", "object")
    assert not (ama.config_dir / "auth.json").exists()


def test_commands_with_nothing_to_write_create_nothing(ama):
    places = json.loads(ama("config", "path", "--json").stdout)
    assert places["configDir"] == {"path": str(ama.config_dir), "exists": False}
    assert "No keys" in ama("auth", "list").stdout
    assert ama("auth", "remove", "openai").returncode == 4
    assert not list(ama.home.iterdir())


def test_path_names_the_files_of_servers_and_saved_rules(ama):
    places = json.loads(ama.here("config", "path", "--json").stdout)
    files = (
        ama.config_dir / "mcp.json",
        ama.config_dir / "permissions.json",
        ama.cwd / ".mcp.json",
    )
    assert set(map(str, files)) <= {each["path"] for each in places.values()}


def test_edit_prints_the_path_without_an_editor_and_checks_what_one_saves(ama):
    assert ama("config", "edit").stdout == f"{ama.config_dir / 'config.json'}\n"
    (ama.cwd / "my draft").write_text('{"default_model": "a/b"}')
    run = ama("config", "edit", env={"VISUAL": "cp 'my draft'", "EDITOR": "false"})
    assert (run.returncode, "write 'defaultModel'" in run.stderr) == (3, True)


def test_a_key_is_stored_listed_and_removed_without_being_printed(ama):
    runs = [ama("auth", "set", "opnai@c", stdin=f"\ufeff{KEY}\r\n"), ama("auth", "list", "--json")]
    assert stored(ama) == {"opnai@c": {"apiKey": KEY}}
    assert "no provider 'opnai'" in runs[0].stderr
    assert [entry["provider"] for entry in json.loads(runs[1].stdout)] == ["opnai@c"]
    runs += [ama("auth", "remove", "opnai@c"), ama("auth", "set", "openai", KEY)]
    assert ([run.returncode for run in runs], stored(ama)) == ([0, 0, 0, 2], {})
    assert not [run for run in runs if KEY in run.stdout + run.stderr]


def test_a_terminal_does_not_echo_the_key(ama):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with ama.start("auth", "set", "openai", start_new_session=True, **streams):
        screen = b""
        while b"(hidden): " not in screen:
            screen += os.read(ours, 1024)
        os.write(ours, f"{KEY}\n".encode())
        while b"Stored" not in screen:
            screen += os.read(ours, 1024)
    os.close(ours)
    os.close(theirs)
    assert KEY.encode() not in screen
    assert stored(ama) == {"openai": {"apiKey": KEY}}
