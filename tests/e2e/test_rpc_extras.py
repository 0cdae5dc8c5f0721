import json

from tests.support.rpc import RpcHost


def test_a_skill_expands_and_a_hook_refuses_a_prompt_over_rpc(ama):
    (skill := ama.config_dir / "skills/ship").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: ship\ndescription: Release.\n---\nTag, then push.")
    guard = {"command": "if grep -q friday; then echo Not today. >&2; exit 2; fi"}
    hooks = {"UserPromptSubmit": [{"hooks": [guard]}]}
    (ama.config_dir / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
    with RpcHost(ama) as host:
        refused = host.ask("prompt", message="/skill:ship friday")
        assert (refused["code"], refused["error"]) == ("blocked_by_hook", "Not today.")
        assert host.seen("turn_start") == []
        host.run("/skill:ship monday")
        echoed = host.data("get_last_assistant_text")["text"]
        assert echoed.endswith("Tag, then push.\n</skill>\n\nmonday")
        assert [event["exitCode"] for event in host.seen("hook_executed")] == [2, 0]
