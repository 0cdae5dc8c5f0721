"""The composition root: the only package that names adapters, and only start-up code sees it.

`Container` lists the areas, each wired in the module of its name. An area loads on first use, so
a command pays only for what it runs. Within an area, only what is heavy or rare loads later.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ama.container.agent import Agent
    from ama.container.config import Config
    from ama.container.doctor import Doctor
    from ama.container.hosts import Hosts
    from ama.container.login import Login
    from ama.container.models import Models
    from ama.container.project import Project
    from ama.container.reports import Reports
    from ama.container.setup import Setup
    from ama.container.shared import Shared
    from ama.container.startup import StartupOptions
    from ama.container.terminal import Terminal
    from ama.container.tools import Tools


class Container:
    """Everything that ama needs to work in one folder."""

    def __init__(self, startup: StartupOptions, folder: str | None = None) -> None:
        self.startup = startup
        self.folder = folder or startup.cwd

    def for_folder(self, folder: str) -> Container:
        """A container with another folder's settings, on the same connections."""
        other = Container(self.startup, folder)
        other.shared = self.shared
        return other

    @cached_property
    def shared(self) -> Shared:
        from ama.container.shared import Shared

        return Shared(startup=self.startup)

    @cached_property
    def config(self) -> Config:
        from ama.container.config import Config

        return Config(shared=self.shared, folder=self.folder)

    @cached_property
    def models(self) -> Models:
        from ama.container.models import Models

        return Models(
            shared=self.shared, config=self.config, logins=lambda: self.login.credentials()
        )

    @cached_property
    def login(self) -> Login:
        from ama.container.login import Login

        return Login(shared=self.shared, config=self.config, models=self.models)

    @cached_property
    def project(self) -> Project:
        from ama.container.project import Project

        return Project(shared=self.shared, config=self.config)

    @cached_property
    def tools(self) -> Tools:
        from ama.container.tools import Tools

        return Tools(
            shared=self.shared, config=self.config, models=self.models, project=self.project
        )

    @cached_property
    def agent(self) -> Agent:
        from ama.container.agent import Agent

        return Agent(
            shared=self.shared,
            config=self.config,
            models=self.models,
            project=self.project,
            tools=self.tools,
        )

    @cached_property
    def hosts(self) -> Hosts:
        from ama.container.hosts import Hosts

        return Hosts(
            shared=self.shared,
            config=self.config,
            models=self.models,
            tools=self.tools,
            agent=self.agent,
        )

    @cached_property
    def terminal(self) -> Terminal:
        from ama.container.terminal import Terminal

        return Terminal(shared=self.shared, config=self.config, tools=self.tools)

    @cached_property
    def setup(self) -> Setup:
        from ama.container.setup import Setup

        return Setup(shared=self.shared, config=self.config, models=self.models)

    @cached_property
    def doctor(self) -> Doctor:
        from ama.container.doctor import Doctor

        return Doctor(
            shared=self.shared,
            config=self.config,
            models=self.models,
            project=self.project,
            tools=self.tools,
            setup=self.setup,
            reports=self.reports,
        )

    @cached_property
    def reports(self) -> Reports:
        from ama.container.reports import Reports

        return Reports(shared=self.shared, config=self.config)
