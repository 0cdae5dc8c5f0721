from typing import TYPE_CHECKING

from ama.domain.errors import AmaError, ConfigError, HostError, ModelError, SessionError, UsageError

if TYPE_CHECKING:
    from ama.application.loop.run_prompt import RunResult

OK = 0
FAILED = 1
USAGE = 2
TOOL_DENIED = 7
BUDGET_HIT = 8
HOST_API_VERSION = 78
INTERRUPTED = 130
CLOSED_OUTPUT = 141

_BY_ERROR = {UsageError: USAGE, ConfigError: 3, ModelError: 4, SessionError: 5, HostError: 6}


def exit_code(error: AmaError) -> int:
    if error.code == "host_api_version":
        return HOST_API_VERSION
    return next((code for kind, code in _BY_ERROR.items() if isinstance(error, kind)), FAILED)


def of_run(result: "RunResult") -> int:
    if result.error:
        return exit_code(result.error)
    if result.limit:
        return BUDGET_HIT
    if result.stop_reason == "aborted":
        return FAILED
    # In plan mode the plan is the result, and a refused change takes nothing from it.
    is_hindered = any(call.verdict.cause != "plan_mode" for call in result.denied)
    return TOOL_DENIED if is_hindered else OK
