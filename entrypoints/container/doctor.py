from pathlib import Path

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory

from ama.adapters.tools.specs import BUILT_IN
from ama.application.models.diagnose import Diagnose, DiagnoseSetup


class Doctor(containers.DeclarativeContainer):
    """The checks of `ama doctor`, which look into every other area."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()
    project = DependenciesContainer()
    tools = DependenciesContainer()
    setup = DependenciesContainer()
    reports = DependenciesContainer()

    diagnose = Factory(
        Diagnose,
        config.settings,
        models.resolve_model,
        setup.list_providers,
        models.choose_default_model,
        shared.http.provided.check_route,
        models.corrections,
        shared.clock,
        reports.price_age,
    )
    _granted = project.grants.provided.rules.call(config.folder)
    # Each part is built only when it is checked, since any file may be broken.
    diagnose_setup = Factory(
        DiagnoseSetup,
        config_file=config.paths.provided.config_file.provider,
        exists=Path.exists,
        load_settings=config.settings.provider,
        load_keys=config.stored_keys.provider,
        load_grants=project.policy.provided.allowing.call(_granted).provider,
        load_mcp_servers=tools.mcp.provided.files.servers.call().provider,
        is_trusted=project.trust.provided.call().provider,
        resource_files=project.resource_files.provider,
        take_inventory=project.take_inventory.provided.call(project.resources).provider,
        built_in_tools=(*BUILT_IN, "task"),
        sandbox=tools.sandbox.provider,
        diagnose=diagnose.provider,
    )
