"""The real tools and policy, wired over a scratch folder and called as the agent calls them."""

import os

from ama.application.ports.tools import ToolContext
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.conversation.messages import ToolResultMessage, text_of
from ama.domain.models.model import Model
from ama.domain.tool_spellings import own_arguments

SEEING = Model("relay", "seeing", "openai-completions", "http://relay.test", accepts_images=True)


class Bench:
    def __init__(self, root, *, config=None, path=None):
        self.home = root.resolve() / "home"
        self.cwd = self.home / "project"
        self.cwd.mkdir(parents=True, exist_ok=True)
        environ = {"HOME": str(self.home), "PATH": os.environ["PATH"] if path is None else path}
        launch = StartupOptions(cwd=str(self.cwd), environ=environ, config=config or {})
        self.wiring = Container(launch)
        self.policy = self.wiring.project.policy()
        self.builtin = self.wiring.tools.builtin_tools(session_id="session", is_saved=True)
        self.model = SEEING
        self.progress = []

    def put(self, name, content=""):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def plan(self, tool, **arguments):
        found = self.builtin.tools()[tool]
        return found.plan(own_arguments(arguments, found.spec))

    def decide(self, tool, **arguments):
        return self.policy.judge(self.plan(tool, **arguments).action).decision

    async def run(self, planned):
        return await planned.run(ToolContext(self.model, self.policy.judge, self.progress.append))

    async def call(self, tool, **arguments):
        output = await self.run(self.plan(tool, **arguments))
        return ToolResultMessage("id", tool, output.content, output.is_error, output.details)

    async def text(self, tool, **arguments):
        return text_of((await self.call(tool, **arguments)).content)

    async def edit(self, path, old, new, **more):
        await self.call("read", path=path)
        return await self.call("edit", path=path, edits=[{"oldText": old, "newText": new}], **more)
