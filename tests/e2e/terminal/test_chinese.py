"""The terminal in Chinese, at 80 columns."""

import time

from ama.terminal.ui import QUIET_S
from tests.support.relay import Call, Relay, Reply
from tests.support.terminal import PseudoTerminal, pasted

CHINESE = {"env": {"AMA_LANG": "zh"}, "columns": 80}


def test_the_first_run_asks_in_chinese_and_takes_chinese_answers(ama, start):
    with Relay(models=[]) as local, Relay(models=["claude-sonnet-5-5", "glm-5"]) as relay:
        nobody = {"baseUrl": f"{local.url}/v1"}
        ama.configure(
            permission={"mode": "default"}, providers={"ollama": nobody, "lmstudio": nobody}
        )
        terminal = start("你好", ready="你想怎样接入模型？", **CHINESE)
        terminal.see("enter 选择")
        assert "ama auth set" not in terminal.text
        terminal.type("2")
        terminal.see("base URL:")
        terminal.send(f"{relay.url}/v1", "短名字")
        terminal.send("", "不回显")
        terminal.send(relay.key, "计费请求吗？")
        terminal.send("是", "默认模型 [")
        terminal.send("sonnet", "config.json 吗？")
        terminal.send("好", "› 你好", "\nok")


def test_the_line_interface_takes_an_approval_in_chinese(ama, relay, start):
    relay.script(Reply(calls=[Call("write", {"path": "a.txt", "content": "x"})]), Reply("完成。"))
    terminal = start("--no-tui", ready="\n>", **CHINESE)
    terminal.send("写个文件", "允许 write", "输入编号")
    time.sleep(QUIET_S)  # What is typed sooner is no answer.
    terminal.send("是", "完成。")
    assert (ama.cwd / "a.txt").read_text() == "x"


def test_a_refusal_is_chinese_on_the_screen_and_english_for_the_model(ama, relay, start):
    relay.script(Reply(calls=[Call("write", {"path": "a.txt", "content": "x"})]), Reply("完成。"))
    terminal = start("--no-tui", ready="\n>", **CHINESE)
    terminal.send("写个文件", "允许 write", "输入编号")
    time.sleep(QUIET_S)
    terminal.send("否", "未执行。", "完成。")
    assert "declined" not in terminal.text
    assert "Denied. The user declined it." in ama.sessions()[0].read_text()


def test_a_chinese_reply_fills_its_lines(relay, start):
    reply = "运行 ama 之后，" + "缓存保持命中，" * 12
    relay.script(Reply(f"{reply}完。"))
    terminal = start(**CHINESE)
    terminal.send("你好", "完。")
    rows = [row for row in terminal.text.splitlines() if "命中" in row]
    assert rows[0].startswith("运行 ama 之后，缓存")
    assert "".join(rows) == f"{reply}完。"
    assert not any(row.startswith("，") for row in rows)


def test_a_long_paste_is_sent_whole_from_under_its_chinese_label(relay, start):
    log = "第一行\n" * 30
    terminal = start(**CHINESE)
    terminal.type(f"[见{pasted(log)}]")
    terminal.see("[粘贴 1：30 行]")
    terminal.send("为什么？", "\nok")
    assert relay.requests[-1].last_user_text == f"[见{log}]为什么？"


def test_a_gbk_terminal_is_written_and_read_in_gbk(ama, relay):
    relay.script(Reply("完成"))
    # This stands in for LANG=zh_CN.GBK, a locale that few machines have installed.
    env = {**ama.env, "AMA_LANG": "zh", "PYTHONIOENCODING": "gbk"}
    with PseudoTerminal(ama.argv("--no-tui"), env, ama.cwd) as terminal:
        terminal.type("你好\n", "gbk")
        terminal.wait_until(lambda: "完成".encode("gbk") in terminal.output)
        terminal.type("/exit\n")
        assert terminal.exit_code() == 0
    assert relay.requests[0].last_user_text == "你好"
    assert "恢复会话" in terminal.output.decode("gbk")
