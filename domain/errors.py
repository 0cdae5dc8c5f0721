"""Every failure that ama expects: a stable code for programs, a next step for people."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from ama.domain.phrase import joined, phrase


class AmaError(Exception):
    code = "failed"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code

    def __str__(self) -> str:
        return joined((f"{self.code}:", self.message))

    def __reduce__(self) -> tuple[object, ...]:
        """Pickled without `__init__`, whose parameters differ from kind to kind."""
        return _blank, (type(self), self.message), vars(self)


def _blank(kind: type[AmaError], message: str) -> AmaError:
    return kind.__new__(kind, message)


class UsageError(AmaError):
    """The caller asked for something that cannot be done as asked."""

    code = "invalid_arguments"


class Busy(UsageError):
    code = "busy"


class WorkAborted(AmaError):
    code = "aborted"

    def __init__(self) -> None:
        super().__init__(phrase("It was aborted."))


class ConfigError(AmaError):
    code = "config_invalid"


class ModelError(AmaError):
    """There is no such model, or no key for it."""

    code = "model_not_found"


class SessionError(AmaError):
    code = "session_not_found"


class HostError(AmaError):
    """A host module or start-up hook failed."""

    code = "host_failed"


class ToolError(AmaError):
    """A tool call failed in a way that the model can read and mend."""

    code = "tool_failed"


@contextmanager
def reporting_os_errors() -> Iterator[None]:
    """Turn an OSError that no adapter expected into an AmaError.

    File descriptors can run out anywhere, and the file that was being opened is not to blame.
    """
    try:
        yield
    except (OSError, ConfigError, SessionError) as error:
        cause = error if isinstance(error, OSError) else error.__context__
        if isinstance(cause, OSError) and cause.errno in (errno.EMFILE, errno.ENFILE):
            advice = phrase("Close some files or connections, or raise the limit with `ulimit -n`.")
        elif cause is error:
            advice = phrase("Check the path, its permissions and the free disk space.")
        else:
            raise
        raise AmaError(
            phrase("{cause}. {advice}", cause=cause, advice=advice), code="io_error"
        ) from cause
