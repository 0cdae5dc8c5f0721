"""The rules that a question offers beyond the exact call. Commands here are never run."""

import pytest
from hypothesis import given, settings

from ama.application.ports.resources import Approval
from ama.domain.errors import UsageError
from ama.domain.permissions.action import Action
from ama.domain.permissions.wider_rules import everyday_rules, require_narrow, wider_rules
from tests.contract.tools.test_command_rules import COMMANDS, PROGRAMS, SETTINGS, bash, policy


def offered(action):
    return wider_rules(policy(), action, policy().judge(action))


@pytest.mark.parametrize(
    ("command", "patterns"),
    [
        ("pytest -q tests 2>&1 | tail -40", ["pytest *"]),
        ("cd web && npm run build -- --watch", ["npm run build *"]),
        (".venv/bin/python3.12 -m pytest -x", [".venv/bin/python3.12 -m pytest *"]),
        ("python manage.py test", ["python manage.py *"]),
        ("uv run pytest", ["uv run pytest *"]),
        ("timeout 60 cargo test", ["timeout 60 cargo test *", "cargo test *"]),
        ("PYTHONPATH=src pytest", ["PYTHONPATH=src pytest *"]),
        ("source .venv/bin/activate && pytest", ["source .venv/bin/activate", "pytest *"]),
        ("git add . && git commit -m a && git log -1", ["git add *", "git commit *", "git log -1"]),
    ],
)
def test_a_prefix_names_what_the_command_does(command, patterns):
    assert offered(bash(command)) == tuple(f"bash({each})" for each in patterns)
    for rule in offered(bash(command)):
        require_narrow(rule)


@pytest.mark.parametrize(
    "command",
    [
        *("python3", "python3 -c 'print(1)'", "python - <<'E'\n1\nE", "python -m", "node -e 1"),
        *("bash -c make", "/bin/sh", "uv run python -c 1", "npx", "env make", "ls | xargs make"),
        *("rm -r build", "curl example.test", "git -C a commit", "git push", "git", "sudo make"),
        *("cat .env", "git log -p", "make $(cat goal)", "make > out.log", "pytest && rm a"),
    ],
)
def test_no_prefix_is_offered_where_it_would_allow_anything(command):
    assert offered(bash(command)) == ()


@pytest.mark.parametrize(
    ("command", "allowed", "asked"),
    [
        ("make test | tail -5", "make serve", "make deploy"),
        ("make dev", "make test 2>&1 | tail -5", "make install"),
        ("make test", "make build", "make build deploy"),
        ("just test", "just lint", "just lint release"),
        ("cd web && npm test", "npm run dev", "npm run release"),
        ("pnpm run lint", "pnpm run build", "pnpm publish"),
        ("uv run pytest -q", "uv run uvicorn app:app", "uv run flask db upgrade"),
        ("python -m pytest", "python -m flask run", "python -m pip install a"),
        ("pytest -q", "python -m uvicorn app:app", "python -m http.server"),
        ("python3 -m unittest", "python3 app.py", "python3 deploy.py"),
        (".venv/bin/python -m pytest", ".venv/bin/flask run", ".venv/bin/python -c 1"),
        ("cargo test", "cargo run", "cargo publish"),
        ("go test ./... && touch done", "go run . && touch ran", "go run example.test/a@latest"),
    ],
)
def test_everyday_tasks_are_offered_together(command, allowed, asked):
    answer = Approval("allow_session", everyday_rules(offered(bash(command))))
    widened = policy().allowing(answer.rules)
    decisions = [widened.judge(bash(each)).decision for each in (command, allowed, asked)]
    assert decisions == ["allow", "allow", "ask"]


@pytest.mark.parametrize("command", ["make deploy", "make", "touch a", "make test && rm a"])
def test_other_commands_offer_no_everyday_tasks(command):
    assert everyday_rules(offered(bash(command))) == ()


@settings(max_examples=30)
@given(COMMANDS)
def test_an_offered_rule_never_opens_an_interpreter_or_a_removal(command):
    widened = policy().allowing(offered(bash(command)))
    every = (setting.format(program) for setting in SETTINGS for program in PROGRAMS)
    assert not any(widened.judge(bash(each)).decision == "allow" for each in every)


@pytest.mark.parametrize(
    "rule",
    [
        *(
            "bash",
            "*",
            "bash(*)",
            "bash(python *)",
            "Bash(python3:*)",
            "bash(py*)",
            "bash(sh -c *)",
        ),
        *("bash(/usr/bin/python3.12 -m *)", "bash(uv run *)", "bash(uv run python *)"),
        *("bash(A=1 node *)", "bash(* test)", "pytest *", "bash()"),
    ],
)
def test_an_answer_cannot_add_a_bare_interpreter_or_what_is_no_rule(rule):
    with pytest.raises(UsageError):
        Approval("allow_session", [rule])


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("make | tail -5", "allow"),
        ("make 2>&1 | grep -i error | sort | head -n 3", "allow"),
        *((f"make | {rest}", "ask") for rest in ("tail .env", "grep -r a", "sort -o a", "tee a")),
        *((f"make | {rest}", "ask") for rest in ("xargs cat", "cat < .env", "./tail", "cat $A")),
    ],
)
def test_a_filter_that_opens_no_file_needs_no_rule(command, decision):
    ruled = policy(allow=("bash(make)", "bash(xargs *)"))
    assert ruled.judge(bash(command)).decision == decision


def test_all_edits_stay_in_the_working_folder_and_off_guarded_paths():
    widened = policy().allowing(offered(Action("edit", "write", "/home/u/app/a.py")))
    paths = ("app/lib/b.py", "app/.ama/hooks.json", "app/.git/config", "other/c.py")
    verdicts = [widened.judge(Action("write", "write", f"/home/u/{path}")) for path in paths]
    assert [each.decision for each in verdicts] == ["allow", "ask", "deny", "ask"]


def test_a_folder_opens_neither_its_secrets_nor_the_home():
    def read(path):
        return Action("read", "read", path)

    widened = policy().allowing(offered(read("/home/u/l*b/a.py")))
    paths = ("l*b/deep/b.py", "l*b/.env", "lib/a.py")
    decisions = [widened.judge(read(f"/home/u/{path}")).decision for path in paths]
    assert decisions == ["allow", "ask", "ask"]
    assert offered(read("/home/u/notes.txt")) == offered(read("/a.txt")) == ()
