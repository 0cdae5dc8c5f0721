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


def advice_for(error: BaseException, usual: str) -> str:
    """File descriptors can run out anywhere, and then the file being opened is not to blame."""
    if _lacks_descriptors(error):
        return phrase("Close some files or connections, or raise the limit with `ulimit -n`.")
    return usual


def as_io_error(error: OSError) -> AmaError:
    advice = advice_for(error, phrase("Check the path, its permissions and the free disk space."))
    return AmaError(phrase("{cause}. {advice}", cause=error, advice=advice), code="io_error")


@contextmanager
def reporting_os_errors() -> Iterator[None]:
    """Turn an OSError that no adapter expected, or a lack of descriptors, into an `io_error`."""
    try:
        yield
    except OSError as error:
        raise as_io_error(error) from error
    except (ConfigError, SessionError) as error:
        if isinstance(cause := error.__context__, OSError) and _lacks_descriptors(cause):
            raise as_io_error(cause) from cause
        raise


def _lacks_descriptors(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)
