"""The errors of signing in and of using a login."""

from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed
from ama.domain.phrase import joined, phrase

SIGN_IN_AGAIN = phrase(
    "Run `ama auth login chatgpt` again (add --paste where there is no browser)."
)


class LoginFailed(AmaError):
    """Signing in or out did not work."""

    code = "login_failed"


class LoginExpired(CallFailed):
    """The issuer has ended the login, so the user has to sign in again."""

    def __init__(self, cause: str) -> None:
        super().__init__("auth", joined((cause, SIGN_IN_AGAIN)), code="auth_expired")
        self.cause = cause
