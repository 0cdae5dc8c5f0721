from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.domain.errors import ConfigError
from ama.domain.permissions.action import Action
from ama.domain.permissions.denials import denial_text
from ama.domain.permissions.guarded_paths import GuardedPaths
from ama.domain.permissions.policy import Policy

MODES = ("plan", "allowlist", "default", "auto-edit", "full-auto")
PATHS = GuardedPaths("/u", ("/u/conf/skills",), ("/u/conf",), ("/u/conf/auth.json",))


def policy(mode="default", cwd="/u/app", **rules):
    return Policy(mode, cwd, paths=PATHS, **rules)


def read(path, tool="read"):
    return Action(tool, "read", path)


def write(path, tool="write"):
    return Action(tool, "write", path)


@pytest.mark.parametrize(
    ("action", "by_mode"),
    [
        (read("/u/app/a.py"), "allow allow allow allow allow"),
        (read("/u/app/.env.example"), "allow allow allow allow allow"),
        (read("/u/conf/skills/x/SKILL.md"), "allow allow allow allow allow"),
        (read("/u/app/api/.env.local"), "ask deny ask ask allow"),
        (read("/u/app-other/a.py"), "ask deny ask ask allow"),
        (read("/u/conf/auth.json", "grep"), "deny deny deny deny deny"),
        (read("/u/conf/auth.json.bak"), "deny deny deny deny deny"),
        (read("/u/.ssh/id", "grep"), "deny deny deny deny deny"),
        (write("/u/app/a.py"), "deny deny ask allow allow"),
        (write("/u/app/.ama/hooks.json"), "deny deny ask ask allow"),
        (write("/u/other"), "deny deny ask ask allow"),
        (write("/u/app/.GIT/hooks/x", "edit"), "deny deny deny deny deny"),
        (Action("bash", "execute", command="make test"), "deny deny ask ask allow"),
        (Action("bash", "execute", command="git reset --hard"), "deny deny ask ask ask"),
        (Action("weather", "read"), "allow allow allow allow allow"),
        (Action("note", "write"), "deny deny ask allow allow"),
        (Action("deploy", "execute"), "deny deny ask ask allow"),
    ],
)
def test_each_mode_keeps_its_promise(action, by_mode):
    assert [policy(mode).judge(action).decision for mode in MODES] == by_mode.split()


@pytest.mark.parametrize(
    ("rule", "action", "decision"),
    [
        ("write(docs/**)", write("/u/app/docs/a/b.md"), "allow"),
        ("write(docs/*)", write("/u/app/docs/a/b.md"), "ask"),
        ("write(*.md)", write("/u/app/docs/b.md"), "allow"),
        ("write(*.md)", write("/u/b.md"), "ask"),
        ("write(**)", write("/u/app/.ama/config.json"), "ask"),
        ("write(.ama/skills/**)", write("/u/app/.ama/skills/a"), "allow"),
        ("write", write("/u/other"), "ask"),
        ("write(~/**)", write("/u/conf/config.json"), "ask"),
        ("write(../lib/)", write("/u/lib/a"), "allow"),
        ("read", read("/u/app/.env"), "ask"),
        ("read(.env)", read("/u/app/.env"), "allow"),
        ("read(~/notes/**)", read("/u/notes", "grep"), "allow"),
        ("read(~/conf/auth.json)", read("/u/conf/auth.json"), "deny"),
        ("jira_*", Action("jira_close", "execute"), "allow"),
        ("jira_*(x)", Action("jira_close", "execute"), "ask"),
    ],
)
def test_an_allow_rule_opens_only_what_it_names(rule, action, decision):
    assert policy(allow=(rule,)).judge(action).decision == decision


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("read(secrets)", read("/u/app/deep/secrets/key", "grep")),
        ("read(*.pem)", read("/etc/a.PEM")),
        ("edit(gen/**)", write("/u/app/gen/a")),
        ("?ash", Action("bash", "execute", command="ls")),
        ("task", Action("task", "read")),
    ],
)
def test_a_deny_rule_beats_everything_and_is_named(rule, action):
    verdict = policy("full-auto", allow=("*",), deny=(rule,)).judge(action)
    assert verdict.decision == "deny"
    assert rule in denial_text(verdict)


def test_built_in_denies_can_be_switched_off_but_keys_stay_shut():
    loose = policy("full-auto", builtin_deny=False)
    assert loose.judge(write("/u/app/.git/config")).decision == "allow"
    assert loose.judge(write("/u/conf/auth.json")).decision == "deny"


def test_plan_mode_ignores_allow_rules():
    planning = replace(policy(allow=("write",)), mode="plan")
    assert planning.judge(write("/u/app/a")).decision == "deny"


@pytest.mark.parametrize("rule", ["", "bash(", "bash()", "(ls)", "git status", "bash(a)b"])
def test_a_bad_rule_is_named(rule):
    with pytest.raises(ConfigError) as raised:
        policy(deny=(rule,))
    assert repr(rule) in raised.value.message


def test_a_hook_matcher_sees_tool_and_pattern():
    make = Action("bash", "execute", command="make test")
    assert policy().matches("bash(make*)", make)
    assert not policy().matches("bash(npm*)", make)
    assert policy().matches("write(*.py)", write("/u/app/a/b.py"))
    assert not policy().matches("edit", write("/u/app/a/b.py"))


NAMES = st.text("ab*?[]() ~!-\n", min_size=1, max_size=6)


@given(NAMES, NAMES, NAMES, st.sampled_from(["/u/app/{}", "/u/{}", "/u/app/.ama/{}"]))
def test_a_remembered_path_rule_allows_that_file_and_no_other(folder, name, other, place):
    strict = policy(cwd=f"/u/app/{folder}x")
    action = write(place.format(name))
    loose = strict.allowing(strict.rules_for(action))
    assert loose.judge(action).decision == "allow"
    assert other == name or loose.judge(write(place.format(other))).decision == "ask"


@given(st.one_of(st.text(), st.from_regex(r"(read|bash|\*)\([a/*?\[\]!~.\\ -]*\)", fullmatch=True)))
def test_any_rule_gives_a_verdict_or_a_config_error(rule):
    try:
        ruled = policy(allow=(rule,), deny=(rule,))
    except ConfigError:
        return
    assert ruled.judge(read("/u/app/a")).decision in ("allow", "deny")
    assert ruled.judge(Action("bash", "execute", command="a")).decision in ("ask", "deny")


SECRET_FILES = ".envrc prod.env .npmrc .pypirc .netrc id_rsa id_ed25519 server.key a.pem a.p12"
MORE_SECRET_FILES = ".aws/credentials .kube/config secrets.yaml .env~ a.key.bak a.tfstate.backup"


@pytest.mark.parametrize("name", [*SECRET_FILES.split(), *MORE_SECRET_FILES.split()])
def test_a_usual_secret_file_is_read_only_by_a_rule_that_names_it(name):
    action = read(f"/u/app/{name}")
    assert policy(allow=("read", "read(**)", "read(*)")).judge(action).decision == "ask"
    assert policy(allow=(f"read({name})",)).judge(action).decision == "allow"


@pytest.mark.parametrize("name", ["id_rsa.pub", "example.env", "env.py", "keys.py", "a.env.d.ts"])
def test_a_file_that_only_sounds_secret_is_read(name):
    assert policy().judge(read(f"/u/app/{name}")).decision == "allow"


def test_a_folders_name_does_not_open_the_secret_files_in_it():
    ruled = policy(allow=("grep(/u/my.envs/**)",))
    assert ruled.judge(read("/u/my.envs/.env", "grep")).decision == "ask"


def test_an_approved_file_that_becomes_a_link_opens_nothing_else():
    rules = policy().rules_for(write("/u/app/notes"))
    linked = GuardedPaths("/u", resolve=lambda path: path.replace("/app/notes", "/.bashrc"))
    ruled = Policy("default", "/u/app", allow=rules, paths=linked)
    assert ruled.judge(write("/u/.bashrc")).decision == "ask"


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("Edit(/docs/**)", write("/u/app/docs/a")),
        ("Read(//etc/**)", read("/etc/a")),
        ("Read(/etc/**)", read("/etc/a")),
        ("Edit", write("/u/app/a")),
        ("MultiEdit(docs/**)", write("/u/app/docs/a", "edit")),
        ("Agent", Action("task", "read")),
    ],
)
def test_a_deny_rule_written_for_claude_code_denies(rule, action):
    assert policy("full-auto", deny=(rule,)).judge(action).decision == "deny"


def test_an_allow_rule_written_for_claude_code_starts_at_the_project():
    ruled = policy(allow=("Edit(/**)",))
    assert ruled.judge(write("/u/app/a")).decision == "allow"
    assert ruled.judge(write("/u/a", "edit")).decision == "ask"


@pytest.mark.parametrize("kind", ["deny", "ask"])
@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("edit(gen/**)", write("/u/app/gen/a.py")),
        ("write(gen/**)", write("/u/app/gen/a.py", "edit")),
        ("read(private/**)", read("/u/app/private/a", "grep")),
        ("mcp(GitHub/delete*)", Action("mcp", "execute", mcp_tool="github/delete_repo")),
    ],
)
def test_a_guard_holds_for_another_tool_or_spelling_of_the_same_act(kind, rule, action):
    assert policy("full-auto", **{kind: (rule,)}).judge(action).decision == kind
