"""One driver for each face, with the same verbs, so that one scenario can run on all of them.

A driver uses only what the face offers its user. A refusal raises `Refused`, in the face's words.
"""

import asyncio
import json
import re
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress

import pytest

from ama.application.session.options import SessionOptions
from ama.common.invocation import Invocation
from ama.domain.errors import AmaError
from ama.sdk.client import Client
from ama.terminal.keys import Keymap
from ama.terminal.startup import TerminalStartup
from ama.terminal.ui import Answer, Typed
from tests.support.editor import Editor, Failed
from tests.support.rpc import RpcHost


class Refused(Exception):
    pass


class _ScriptedUI:
    """A terminal at which a test types, and answers each question by the start of a label."""

    is_inline, is_attended, width = False, True, 400

    def __init__(self):
        self.keymap = Keymap()
        self.rows, self.answers, self.offered = [], [], None
        self.typed, self.waits = asyncio.Queue(), asyncio.Event()

    def attach(self, controls, history):
        self.controls = controls

    def show(self, rows):
        self.rows += rows

    def refresh(self):
        pass

    def alert(self):
        pass

    def offer(self, text):
        self.offered = text

    async def read(self):
        self.waits.set()
        return await self.typed.get()

    async def choose(self, question):
        self.rows += question.body
        labels = [option.label.strip(" └├│") for option in question.options]
        if question.uninvited and not self.answers:
            return None
        wanted = self.answers.pop(0)
        return Answer(next(at for at, label in enumerate(labels) if label.startswith(wanted)))


class TerminalDriver:
    def __init__(self, ama, ui):
        self._ama, self._ui = ama, ui

    @classmethod
    @asynccontextmanager
    async def open(cls, ama):
        ui = _ScriptedUI()
        async with AsyncExitStack() as cleanup:
            startup = TerminalStartup(Invocation(ama.launch(), SessionOptions()), ui, None)
            running = asyncio.create_task(startup.run(cleanup, was_set_up=False))
            running.add_done_callback(lambda _: ui.waits.set())
            await ui.waits.wait()
            try:
                yield cls(ama, ui)
            finally:
                ui.typed.put_nowait(None)
                await running

    async def type(self, text, *answers):
        ui = self._ui
        ui.rows, ui.answers = [], list(answers)
        ui.waits.clear()
        ui.typed.put_nowait(Typed(text))
        await ui.waits.wait()
        while ui.controls.frame().live:
            await asyncio.sleep(0.002)
        await asyncio.sleep(0)  # A question that follows the run belongs to this input.
        shown = "\n".join(ui.rows)
        if "✗" in shown:
            raise Refused(shown)
        return shown

    async def prompt(self, text):
        await self.type(text)

    async def state(self):
        shown = await self.type("/session") + await self.type("/permissions")
        rows = {"id": r"Session +(?:.* · )?(\S+)", "warming": r"Warming +(\w+)"}
        rows["mode"] = r"Mode +([\w-]+)"
        return {name: re.search(row, shown)[1] for name, row in rows.items()}

    async def new(self):
        await self.type("/new")

    async def resume(self, session_id):
        await self.type(f"/resume {session_id}")

    async def fork(self):
        await self.type("/fork", "here")

    async def diff(self):
        return await self.type("/diff")

    async def undo(self):
        await self.type("/undo", "Yes")
        return self._ui.offered

    async def plan_undo(self):
        with pytest.raises(Refused) as declined:
            await self.type("/undo", "No")
        return str(declined.value)

    async def go_to(self, prompt):
        await self.type("/tree", f"you: {prompt}", "No")
        return self._ui.offered

    async def compact(self):
        await self.type("/compact")

    async def rename(self, name):
        await self.type(f"/name {name}")

    async def set_model(self, reference):
        await self.type(f"/model {reference}", "Switch")

    async def set_thinking(self, level):
        await self.type(f"/thinking {level}", "Switch")

    async def set_permission_mode(self, mode):
        await self.type(f"/permission {mode}")

    async def set_warming(self, mode):
        await self.type(f"/cache warm {mode}")

    async def context_usage(self):
        shown = await self.type("/context")
        return float(re.search(r"Your prompts .*\$([\d.]+) a turn", shown)[1])

    async def price_switch(self, reference):
        shown = await self.type(f"/model {reference}", "Stay")
        return float(re.search(r"re-bills .*\(\$([\d.]+)\)", shown)[1])

    async def run_shell(self, command, tell_model):
        return await self.type(("!" if tell_model else "!!") + command)

    async def jobs(self):
        return re.findall(r"\d+ +(running|stopped|exited)", await self.type("/jobs"))

    async def stop_job(self, job_id):
        await self.type(f"/jobs stop {job_id}")

    async def mcp_servers(self):
        shown = re.findall(r"not started|ready|failed", await self.type("/mcp"))
        return [status.replace("not started", "idle") for status in shown]

    async def restart_mcp_server(self, name):
        await self.type(f"/mcp restart {name}")

    async def move_to_background(self, prompt):
        sending = asyncio.create_task(self.type(prompt))
        while not sending.done():
            self._ui.controls.act("app.tools.background")
            await asyncio.sleep(0.01)
        await sending

    async def proposed_plan(self):
        with suppress(Refused):
            await self.type("/approve", "No")
            await self.type("/export plan.md")
            return (self._ama.cwd / "plan.md").read_text()

    async def approve_plan(self, mode):
        await self.type(f"/approve {mode}")

    async def reload(self):
        await self.type("/reload")

    async def export(self):
        await self.type("/export out.md")
        return (self._ama.cwd / "out.md").read_text()


class AcpDriver(TerminalDriver):
    """An editor has the terminal's slash commands, but its own sessions and options."""

    def __init__(self, ama, editor):
        self._ama, self._editor = ama, editor

    @classmethod
    @asynccontextmanager
    async def open(cls, ama):
        async with Editor.open(ama) as editor:
            await editor.start()
            yield cls(ama, editor)

    async def _shown(self, request):
        editor, since = self._editor, len(self._editor.messages)
        try:
            await request
        except Failed as error:
            raise Refused(f"{editor.said(since=since)}{error}") from error
        return editor.said(since=since)

    async def type(self, text, *answers):
        self._editor.answers = list(answers)
        return await self._shown(self._editor.prompt(text))

    async def _switch(self, method, **params):
        editor, previous = self._editor, self._editor.session_id
        await self._shown(editor.start(method, **params))
        if editor.session_id != previous:
            await editor.call("session/close", sessionId=previous)

    async def new(self):
        await self._switch("session/new")

    async def resume(self, session_id):
        await self._switch("session/load", sessionId=session_id)

    async def fork(self):
        await self._switch("session/fork")

    async def undo(self):
        return _offered(await self.type("/undo", "Yes"))

    async def go_to(self, prompt):
        return _offered(await self.type("/tree", f"you: {prompt}", "No"))

    async def set_model(self, reference):
        return await self._shown(self._editor.set_option("model", reference))

    async def set_thinking(self, level):
        await self._editor.set_option("thought_level", level)

    async def set_permission_mode(self, mode):
        await self._editor.call("session/set_mode", modeId=mode)

    async def price_switch(self, reference):
        """The price is told after the switch, which is free to take back."""
        current = re.search(r"Model +(\S+)", await self.type("/session"))[1]
        shown = await self.set_model(reference)
        assert "re-bills" not in await self.set_model(current)
        return float(re.search(r"re-bills .*\(\$([\d.]+)\)", shown)[1])

    async def run_shell(self, command, tell_model):
        await self.type(f"/shell {command}" if tell_model else f"/shell --private {command}")
        return str(self._editor.updates("tool_call_update")[-1]["content"])

    async def move_to_background(self, prompt):
        sending = asyncio.create_task(self.type(prompt))
        while not sending.done():
            await asyncio.sleep(0.01)
            with suppress(Failed):
                await self._editor.prompt("/background")
        await sending


def _offered(shown):
    return re.findall(r"```\n(.*)\n```", shown)[-1]


class RpcDriver:
    def __init__(self, host):
        self._host = host

    @classmethod
    @asynccontextmanager
    async def open(cls, ama):
        with RpcHost(ama, model=None) as host:
            yield cls(host)
            assert host.finish() == 0

    def _ask(self, kind, **params):
        response = self._host.ask(kind, **params)
        if not response["success"]:
            raise Refused(response["error"])
        return response["data"]

    def _model(self, reference):
        return dict(zip(("provider", "modelId"), reference.split("/"), strict=True))

    async def prompt(self, text):
        self._host.run(text)

    async def state(self):
        state = self._ask("get_state")
        keys = {"id": "sessionId", "warming": "warmingMode", "mode": "permissionMode"}
        return {name: state[key] for name, key in keys.items()}

    async def new(self):
        self._ask("new_session")

    async def resume(self, session_id):
        self._ask("switch_session", sessionPath=session_id)

    async def fork(self):
        self._ask("fork", entryId=self._ask("get_entries")["leafId"])

    async def diff(self):
        return str(self._ask("get_diff")["files"])

    async def undo(self):
        return self._ask("undo", confirm=self._ask("get_undo_plan")["id"])["prompt"]

    async def plan_undo(self):
        assert self._host.ask("undo")["code"] == "undo_unconfirmed"
        return str(self._ask("get_undo_plan")["files"])

    async def go_to(self, prompt):
        ids = {each["text"]: each["entryId"] for each in self._ask("get_fork_messages")["messages"]}
        return self._ask("go_to", entryId=ids[prompt])["prompt"]

    async def compact(self):
        self._ask("compact")

    async def rename(self, name):
        self._ask("set_session_name", name=name)

    async def set_model(self, reference):
        self._ask("set_model", **self._model(reference))

    async def set_thinking(self, level):
        self._ask("set_thinking_level", level=level)

    async def set_permission_mode(self, mode):
        self._ask("set_permission_mode", mode=mode)

    async def set_warming(self, mode):
        self._ask("set_warming_mode", mode=mode)

    async def context_usage(self):
        parts = self._ask("get_context_usage")["parts"]
        return next(part["costPerTurn"] for part in parts if part["kind"] == "prompts")

    async def price_switch(self, reference):
        return self._ask("get_switch_price", **self._model(reference))["cost"]

    async def run_shell(self, command, tell_model):
        return self._ask("run_shell", command=command, tellModel=tell_model)["output"]

    async def jobs(self):
        return [job["status"] for job in self._ask("get_jobs")["jobs"]]

    async def stop_job(self, job_id):
        self._ask("stop_job", jobId=job_id)

    async def mcp_servers(self):
        return [server["status"] for server in self._ask("get_mcp_servers")["servers"]]

    async def restart_mcp_server(self, name):
        self._ask("restart_mcp_server", name=name)

    async def move_to_background(self, prompt):
        self._ask("prompt", message=prompt)
        while not self._ask("move_to_background")["moved"]:
            await asyncio.sleep(0.01)
        await self._until_idle()

    async def proposed_plan(self):
        return self._ask("get_plan")["plan"]

    async def approve_plan(self, mode):
        self._ask("approve_plan", mode=mode)
        await self._until_idle()

    async def _until_idle(self):
        while self._ask("get_state")["isStreaming"]:
            await asyncio.sleep(0.01)

    async def reload(self):
        self._ask("reload")

    async def export(self):
        return self._ask("export")["markdown"]


@contextmanager
def _refusals():
    try:
        yield
    except AmaError as error:
        raise Refused(error.message) from error


class SdkDriver:
    def __init__(self, session):
        self._session = session

    @classmethod
    @asynccontextmanager
    async def open(cls, ama):
        config = json.loads((ama.config_dir / "config.json").read_text())
        async with (
            Client(config=config, env=ama.env, cwd=ama.cwd) as client,
            client.session(coding_agent=True, builtin_tools=True, save=True) as session,
        ):
            yield cls(session)

    async def prompt(self, text):
        await self._session.prompt(text)

    async def state(self):
        session = self._session
        warming = session.stats().cache.warming.mode
        return {"id": session.id, "warming": warming, "mode": session.permission_mode}

    async def new(self):
        await self._session.new()

    async def resume(self, session_id):
        with _refusals():
            await self._session.resume(session_id)

    async def fork(self):
        """The SDK's fork is a second session, so go on in it by its id."""
        async with self._session.fork() as copy:
            pass
        await self._session.resume(copy.id)

    async def diff(self):
        return str(self._session.diff().files)

    async def undo(self):
        with _refusals():
            return (await self._session.undo(self._session.plan_undo().id)).prompt

    async def plan_undo(self):
        return str(self._session.plan_undo().files)

    async def go_to(self, prompt):
        said = (e for e in self._session.entries if getattr(e.item, "role", "") == "user")
        return await self._session.go_to(
            next(e.id for e in said if e.item.content[0].text == prompt)
        )

    async def compact(self):
        await self._session.compact()

    async def rename(self, name):
        self._session.rename(name)

    async def set_model(self, reference):
        with _refusals():
            self._session.set_model(reference)

    async def set_thinking(self, level):
        self._session.set_thinking(level)

    async def set_permission_mode(self, mode):
        self._session.set_permission_mode(mode)

    async def set_warming(self, mode):
        self._session.set_warming(mode)

    async def context_usage(self):
        parts = self._session.context_usage().parts
        return next(part.cost_per_turn for part in parts if part.kind == "prompts")

    async def price_switch(self, reference):
        return self._session.price_switch(reference).cost

    async def run_shell(self, command, tell_model):
        return (await self._session.run_shell(command, tell_model=tell_model)).output

    async def jobs(self):
        return [job.status for job in self._session.jobs()]

    async def stop_job(self, job_id):
        with _refusals():
            await self._session.stop_job(job_id)

    async def mcp_servers(self):
        return [server.status for server in self._session.mcp_servers()]

    async def restart_mcp_server(self, name):
        with _refusals():
            await self._session.restart_mcp_server(name)

    async def move_to_background(self, prompt):
        run = asyncio.create_task(self._session.prompt(prompt))
        while not self._session.move_to_background():
            await asyncio.sleep(0.01)
        await run

    async def proposed_plan(self):
        return self._session.proposed_plan()

    async def approve_plan(self, mode):
        with _refusals():
            await self._session.approve_plan(mode)

    async def reload(self):
        self._session.reload()

    async def export(self):
        return self._session.export()


DRIVERS = {"terminal": TerminalDriver, "rpc": RpcDriver, "acp": AcpDriver, "sdk": SdkDriver}
