"""The relay's way of saying no."""


class Rejection(Exception):
    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.message, self.status, self.code = message, status, code


def require(condition: object, message: str, code: str | None = None) -> None:
    if not condition:
        raise Rejection(message, code=code)
