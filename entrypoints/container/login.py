import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.application.login.describe_login import DescribeLogin
from ama.application.login.sign_in import SignIn
from ama.application.login.sign_out import SignOut
from ama.application.ports.clock import Clock
from ama.application.ports.login import Installation, Listen, QuotaSource
from ama.container.base import BaseWiring
from ama.container.config import ConfigWiring
from ama.container.launch import Launch
from ama.container.models import ModelsWiring
from ama.container.wire import WireWiring
from ama.domain.config import Paths
from ama.domain.secrets import Secrets

if TYPE_CHECKING:
    from ama.adapters.wire.http import Http


def _installation(paths: Paths) -> Installation:
    from ama.adapters.oauth.installation import FileInstallation

    return FileInstallation(paths.data_dir)


def _listen(launch: Launch) -> Listen:
    from ama.adapters.oauth.callback import listen

    return partial(listen, warn=launch.warn)


def _quota_source(http: "Http", clock: Clock, secrets: Secrets) -> QuotaSource:
    from ama.adapters.oauth.usage import HttpQuotaSource

    return HttpQuotaSource(http, clock, secrets)


def _browser(launch: Launch) -> Callable[[str], None]:
    from ama.adapters.oauth.browser import open_browser

    return partial(open_browser, environ=launch.environ)


class LoginWiring(ModelsWiring):
    installation = providers.Singleton(_installation, ConfigWiring.paths)
    listen = providers.Singleton(_listen, BaseWiring.launch)
    browser = providers.Singleton(_browser, BaseWiring.launch)
    quota_source = providers.Singleton(
        _quota_source, WireWiring.http, BaseWiring.clock, BaseWiring.secrets
    )
    sign_in = providers.Factory(
        SignIn,
        ConfigWiring.auth_store,
        ModelsWiring.flavors,
        ModelsWiring.issuer,
        installation,
        listen,
        BaseWiring.clock,
        BaseWiring.secrets,
        os.urandom,
    )
    sign_out = providers.Factory(
        SignOut,
        ConfigWiring.auth_stores,
        ModelsWiring.flavors,
        ModelsWiring.issuer,
        BaseWiring.launch.provided.warn,
    )
    describe_login = providers.Factory(
        DescribeLogin,
        ConfigWiring.auth_stores,
        ModelsWiring.flavors,
        ModelsWiring.keep_login_fresh,
        quota_source,
        BaseWiring.launch.provided.warn,
    )
