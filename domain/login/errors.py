from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed

SIGN_IN_AGAIN = "Run `ama auth login chatgpt` again (add --paste where there is no browser)."


class LoginFailed(AmaError):
    code = "login_failed"


class LoginExpired(CallFailed):
    """Nothing but a new login helps."""

    def __init__(self, cause: str) -> None:
        super().__init__("auth", f"{cause} {SIGN_IN_AGAIN}", code="auth_expired")
        self.cause = cause
