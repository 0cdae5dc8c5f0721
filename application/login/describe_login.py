"""The state of the login, for `ama auth status`."""

from collections.abc import Sequence

from ama.application.login.keep_fresh import KeepLoginFresh, find_login
from ama.application.ports.keys import AuthStore
from ama.application.ports.login import QuotaSource
from ama.domain.errors import AmaError
from ama.domain.login.flavor import Flavor, Flavors
from ama.domain.models.failure import CallFailed
from ama.domain.notice import Notice, Notify
from ama.domain.usage import Quota
from ama.domain.value import value


@value
class LoginStatus:
    """What may be shown of a login."""

    flavor: str
    plan_type: str | None
    masked_email: str | None
    expires_at: int
    needs_login: bool
    quota: Quota | None


@value
class DescribeLogin:
    """Describes the login, with its quota where the flavor reports one."""

    stores: Sequence[AuthStore]
    flavors: Flavors
    keep_fresh: KeepLoginFresh
    read_quota: QuotaSource
    notify: Notify

    async def __call__(self) -> LoginStatus | None:
        quota = await self._quota()
        # Read afterwards: asking for the quota may have refreshed the login, or ended it.
        if (found := find_login(self.stores)) is None:
            return None
        _, login = found
        plan = (quota and quota.plan_type) or login.plan_type
        return LoginStatus(
            login.flavor, plan, login.masked_email, login.expires_at, login.needs_login, quota
        )

    async def _quota(self) -> Quota | None:
        _, login = find_login(self.stores) or (None, None)
        if login is None or login.needs_login or not self.flavors[login.flavor].reports_quota:
            return None
        try:
            return await self._ask(self.flavors[login.flavor])
        except AmaError as error:
            self.notify(Notice("quota_unknown", {"error": str(error)}))
            return None

    async def _ask(self, flavor: Flavor) -> Quota:
        login = await self.keep_fresh()
        try:
            return await self.read_quota(flavor, login.credential(flavor))
        except CallFailed as failure:
            if failure.status != 401:
                raise
        login = await self.keep_fresh(login.access_token)
        return await self.read_quota(flavor, login.credential(flavor))
