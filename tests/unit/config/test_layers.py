import json
from dataclasses import fields
from pathlib import Path

import pytest

from ama.adapters.config.paths import find_paths
from ama.container import Container
from ama.domain.errors import ConfigError
from ama.domain.settings import Settings

KEY = "sk-0123456789abcdef"


@pytest.fixture
def wire(ama, warnings):
    def wire(user=None, project=None, profile=None, **launch):
        if user is not None:
            ama.configure(**user)
        if project is not None:
            (ama.cwd / ".ama").mkdir()
            (ama.cwd / ".ama/config.json").write_text(json.dumps(project))
        if profile is not None:
            (ama.cwd / "profile.json").write_text(json.dumps(profile))
            launch["profile"] = "profile.json"
        return Container(ama.launch(warn=warnings.append, **launch))

    return wire


def relay(**row):
    return {"providers": {"r": row}}


def test_no_file_gives_the_defaults_and_creates_nothing(wire, ama):
    assert wire().config.settings() == Settings()
    assert not ama.config_dir.exists()


def test_every_setting_can_be_reached_from_the_file(wire):
    settings = wire(
        {
            "defaultModel": "a/b",
            "fallbackModel": "c/d",
            "thinkingLevel": "off",
            "sandbox": {"network": True},
            "codemode": {"mode": "on"},
            "permission": {"builtinDeny": False},
            "compaction": {"prune": {"clearAtLeast": 7}},
            "retry": {"maxRetries": 0},
            "request": {"firstOutputTimeoutMs": 0},
            "tools": {"default": ["+ls"]},
            "limits": {"maxCostUsd": 2},
            "task": {"models": ["a/b"]},
            "cache": {"retention": "long"},
            "auth": {"chatgpt": {"redirectPorts": [1]}},
            "hooks": {"timeoutMs": 5},
            "skills": {"dirs": ["s"]},
            "images": {"resize": "off"},
            "bell": False,
            "ui": {"replyLanguage": "Welsh"},
            **relay(),
        }
    ).config.settings()
    default = Settings()
    assert not [f for f in fields(default) if getattr(settings, f.name) == getattr(default, f.name)]
    assert (settings.fallback_models, settings.resize_images) == (("c/d",), False)
    assert (settings.compaction.prune.clear_at_least, settings.tools.default) == (7, ("+ls",))


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_rows_hold_only_what_was_written_and_tidied(wire, ama, codec):
    ama.configure()
    row = (
        '{"baseUrl": " https://r.example/v1/ ", // x\r\n"apiKey": "k\\n", "models": [{"id": "m"},]}'
    )
    (ama.config_dir / "config.json").write_bytes(f'{{"providers": {{"r": {row}}}}}'.encode(codec))
    assert wire().config.provider_rows() == {
        "r": {"baseUrl": "https://r.example/v1", "apiKey": "k", "models": [{"id": "m"}]}
    }


def test_higher_layers_win_and_some_arrays_accumulate(wire, ama):
    ama.env |= {"AMA_CACHE_WARMING": "idle", "AMA_IDLE_TIMEOUT_MS": "0"}
    (ama.home / "host.json").write_text('{"defaultModel": "p/p", "tools": {"default": ["+b"]}}')
    wiring = wire(
        user={
            "defaultModel": "u/u",
            "permission": {"deny": ["a"]},
            "tools": {"default": ["+a"]},
            "cache": {"warming": "off", "missNotices": False},
        },
        profile={"config": str(ama.home / "host.json")},
        project={"permission": {"deny": ["b", "a"], "mode": "plan"}},
        overrides={"permission": {"deny": ["c"], "mode": "full-auto"}},
    )
    got = wiring.config.settings()
    assert (got.default_model, got.tools.default) == ("p/p", ("+b",))
    assert (got.permission.deny, got.permission.mode) == (("a", "b", "c"), "full-auto")
    assert (got.cache.warming, got.cache.miss_notices) == ("idle", False)
    assert got.request.idle_timeout_ms == 0
    shown = wiring.setup.loaded_config()
    assert (shown["defaultModel"].value, shown["defaultModel"].source) == ("p/p", "profile")
    assert (shown["thinkingLevel"].value, shown["thinkingLevel"].source) == ("medium", "default")
    assert shown["permission"].source == "user+project+flags"
    assert shown["permission"].leaves["permission.builtinDeny"] == (True, "default")


def test_a_config_object_replaces_both_files(wire):
    wiring = wire({"defaultModel": "u/u"}, {"tools": {"disabled": ["bash"]}}, config={})
    assert wiring.config.settings() == Settings()


def test_a_project_cannot_widen_or_redirect(wire, warnings):
    project = {
        "providers": {"openai": {"baseUrl": 7}},
        "cache": {"warming": "idle"},
        "permission": {"allow": ["bash"], "builtinDeny": False, "mode": "auto-edit"},
        "tools": {"preset": "default", "default": ["+task"]},
    }
    settings = wire({"tools": {"preset": "minimal"}}, project).config.settings()
    assert settings == wire(config={"tools": {"preset": "minimal"}}).config.settings()
    [warning] = warnings
    assert "providers, cache, permission.mode, permission.allow" in warning


@pytest.mark.parametrize(
    ("user", "project", "outcome"),
    [
        ("full-auto", "auto-edit", "auto-edit"),
        ("default", "plan", "plan"),
        ("plan", "default", "plan"),
        ("full-auto", "auto", "full-auto"),
        ("auto", "full-auto", "auto"),
        ("auto", "default", "auto"),
        ("auto", "plan", "plan"),
    ],
)
def test_a_project_may_only_tighten_the_mode(wire, user, project, outcome):
    wiring = wire({"permission": {"mode": user}}, {"permission": {"mode": project}})
    assert wiring.config.settings().permission.mode == outcome


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (relay(baseURL=KEY), "providers.r.baseURL is not a known key: write 'baseUrl'"),
        (relay(channels={"c": {"base_url": KEY}}), "write 'baseUrl'"),
        (relay(modles=[]), "write 'models'"),
        (relay(models=[{"id": "m", "cost": {"cache_read": 1}}]), "write 'cacheRead'"),
        ({"permisson": {}}, "write 'permission'"),
        (relay(baseUrl=KEY), "providers.r.baseUrl should be a URL"),
        (relay(baseUrl=f"http://h:{KEY}"), "providers.r.baseUrl should be a URL"),
        (relay(apiKey=[KEY]), "providers.r.apiKey should be a valid string"),
        (relay(api=KEY), "providers.r.api should be 'openai-completions', "),
        (relay(headers={"X": f"{KEY}\r\nY: z"}), "providers.r.headers.X should be one line"),
        (relay(authHeader={"prefix": KEY}), "providers.r.authHeader should be"),
        (relay(models=[{}]), "providers.r.models[0].id is missing"),
        (relay(models=[{"id": "m", "maxTokens": "8k"}]), "models[0].maxTokens should be"),
        (relay(channels={"a@b": {}}), "providers.r.channels.a@b (the name) should hold only"),
        (relay(compat={"supportsStore": "no"}), "supportsStore should be true or false"),
        ({"retry": {"maxRetries": -1}}, "retry.maxRetries should be greater"),
    ],
)
def test_a_fault_gives_its_path_and_never_its_value(wire, config, message):
    with pytest.raises(ConfigError) as caught:
        wire(config).config.settings()
    assert message in caught.value.message
    assert KEY not in caught.value.message


def test_a_bad_variable_is_named(wire, ama):
    ama.env["AMA_IDLE_TIMEOUT_MS"] = "5s"
    with pytest.raises(ConfigError, match="AMA_IDLE_TIMEOUT_MS"):
        wire().config.settings()


def test_other_unknown_keys_get_one_warning(wire, warnings):
    foreign = ["checkpoints", "plan", "agents", "memory", "models"]
    config = dict.fromkeys(foreign, 1) | {"ui": {"x": 1}} | relay(_apiKey="off", name="R")
    assert wire(config).config.provider_rows() == {"r": {"name": "R"}}
    [warning] = warnings
    assert all(name in warning for name in [*foreign, "providers.r._apiKey"])


def test_written_keys_are_masked_and_never_shown(wire):
    channels = {"c": {"apiKey": "tiny"}, "d": {"apiKey": "${A_LONG_VARIABLE}"}}
    wiring = wire(relay(apiKey=KEY, channels=channels, headers={"X-Token": "t" * 12}))
    shown = str(wiring.setup.loaded_config())
    assert not [secret for secret in (KEY, "tiny", "t" * 12) if secret in shown]
    assert "${A_LONG_VARIABLE}" in shown
    wiring.models.mask_held_keys()()
    assert wiring.shared.secrets().mask(f"{KEY} {'t' * 12}") == "[ama:secret] [ama:secret]"
    assert wiring.config.provider_rows()["r"]["apiKey"] == KEY


def test_a_profile_moves_files_and_hides_key_variables(wire, ama):
    hidden = ["OPENAI_API_KEY", "AMA_API_KEY_R", "OPENAI_BASE_URL", "MINE"]
    visible = dict(ama.env)
    ama.env |= dict.fromkeys(hidden, "x")
    profile = {"authEnv": False, "authFile": "/a.json", "sessionDir": "/s", "skillDirs": ["/k"]}
    wiring = wire(relay(envKeys=["MINE"]), profile=profile)
    assert wiring.config.key_environ() == visible
    assert wiring.config.paths().auth_files == (Path("/a.json"), ama.config_dir / "auth.json")
    assert (wiring.config.paths().sessions_dir, wiring.config.profile().skill_dirs) == (
        Path("/s"),
        ("/k",),
    )


def test_flags_outrank_a_profile_and_name_folders_from_where_ama_started(wire, ama):
    profile = {"host": "/h.py", "sessionDir": "/s", "skillDirs": ["/k"], "trustProject": True}
    started = wire(profile=profile, host="mine.py", skill_dirs=("../skills",), trust=False)
    elsewhere = started.for_folder(str(ama.home / "a/b"))

    got = elsewhere.config.profile()
    assert (got.host, got.session_dir, got.trust_project) == ("mine.py", "/s", False)
    readable = elsewhere.project.policy().paths.readable
    assert readable[-2:] == ("/k", str((ama.cwd.parent / "skills").resolve()))


def test_a_profile_needs_absolute_paths(wire):
    with pytest.raises(ConfigError, match=r"instructions\[0\] should be an absolute path"):
        wire(profile={"instructions": ["notes.md"]}).config.profile()


@pytest.mark.parametrize(
    ("platform", "environ", "config_dir", "data_dir"),
    [
        ("darwin", {}, "/h/.config/ama", "/h/.local/share/ama"),
        (
            "linux",
            {"XDG_CONFIG_HOME": "/x", "XDG_DATA_HOME": "rel"},
            "/x/ama",
            "/h/.local/share/ama",
        ),
        (
            "linux",
            {"AMA_CONFIG_DIR": "~/c", "AMA_DATA_DIR": "d", "XDG_DATA_HOME": "/x"},
            "/h/c",
            "/p/d",
        ),
        ("win32", {"APPDATA": "/roaming", "LOCALAPPDATA": "/local"}, "/roaming/ama", "/local/ama"),
    ],
)
def test_folders_follow_the_system(platform, environ, config_dir, data_dir):
    paths = find_paths({"HOME": "/h", **environ}, "/p", platform=platform)
    assert (paths.config_dir, paths.data_dir) == (Path(config_dir), Path(data_dir))


def test_a_first_run_initializes_only_a_missing_folder(wire, ama):
    wire().config.initialize()
    assert ama.config_dir.stat().st_mode & 0o777 == 0o700
    assert wire().config.config_editor().read()["providers"] == {}
    (ama.config_dir / "config.json").unlink()
    wire().config.initialize()
    assert not (ama.config_dir / "config.json").exists()


def test_a_first_run_can_be_told_not_to_initialize(wire, ama):
    ama.env["AMA_NO_INIT"] = "1"
    wire().config.initialize()
    assert not ama.config_dir.exists()


def test_a_folder_that_cannot_be_made_stops_nothing(wire, ama, warnings):
    (ama.home / "file").touch()
    ama.env["AMA_CONFIG_DIR"] = str(ama.home / "file/ama")
    wiring = wire()
    wiring.config.initialize()
    assert (wiring.config.settings(), wiring.config.auth_store().entries(), warnings) == (
        Settings(),
        {},
        [],
    )


def test_a_null_retention_means_the_default_and_outranks_a_lower_layer(wire):
    container = wire(
        {"cache": {"retention": "long"}}, profile={"config": {"cache": {"retention": None}}}
    )
    assert container.config.settings() == Settings()
