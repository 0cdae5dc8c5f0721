import os
from functools import partial

from dependency_injector import containers
from dependency_injector.providers import DependenciesContainer, Factory, Singleton

from ama.adapters.oauth.browser import listen, open_browser
from ama.adapters.oauth.installation import FileInstallation
from ama.adapters.oauth.issuer import HttpIssuer, load_flavors
from ama.adapters.oauth.usage import HttpQuotaSource
from ama.application.login.describe_login import DescribeLogin
from ama.application.login.keep_fresh import KeepLoginFresh, PresentLogin
from ama.application.login.sign_in import SignIn, SignOut
from ama.common.language import translate
from ama.domain.login.flavor import PROVIDER


class Login(containers.DeclarativeContainer):
    """Signing in with ChatGPT, and using that login."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()

    flavors = Singleton(
        load_flavors,
        config.settings.provided.chatgpt,
        models.catalog.provided.provider_rows.call()[PROVIDER],
        config.key_environ,
    )
    issuer = Singleton(HttpIssuer, shared.http, shared.clock, shared.secrets)
    keep_login_fresh = Singleton(KeepLoginFresh, config.auth_stores, flavors, issuer, shared.clock)
    credentials = Singleton(PresentLogin, keep_login_fresh, flavors)

    browser = Factory(partial, open_browser, environ=shared.environ)
    sign_in = Factory(
        SignIn,
        config.auth_store,
        flavors,
        issuer,
        Singleton(FileInstallation, config.paths.provided.data_dir),
        Factory(partial, listen, warn=shared.warn, translate=translate),
        shared.clock,
        shared.secrets,
        os.urandom,
    )
    sign_out = Factory(SignOut, config.auth_stores, flavors, issuer, shared.notify)
    describe_login = Factory(
        DescribeLogin,
        config.auth_stores,
        flavors,
        keep_login_fresh,
        Singleton(HttpQuotaSource, shared.http, shared.clock, shared.secrets),
        shared.notify,
    )
