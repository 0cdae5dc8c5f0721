"""Ports for tools: what one is, where they come from, and the images that they return."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, Self, TypeVar

from ama.domain.conversation.messages import Content, Image, ToolSpec
from ama.domain.models.model import Model
from ama.domain.notice import Notice
from ama.domain.permissions.action import Access, Action, Preview, Verdict
from ama.domain.value import value

T_co = TypeVar("T_co", covariant=True)


@value
class ToolOutput:
    content: Content
    is_error: bool = False
    details: Any = None
    """JSON for the session file and the interface; the model never sees it."""
    ends_run: bool | None = None
    """This result is the answer: the model is not called again."""


@value
class ToolContext:
    model: Model
    judge: Callable[[Action], Verdict]
    """For a tool that meets files on its way, as a search does."""
    report_progress: Callable[[str], None]
    """Shows the latest output of a call that is still running."""
    confined: bool = False
    """Whether a command must run in the sandbox, or else not at all."""
    for_model: bool = True
    """False if a script takes the result, which is then the whole data and nothing else."""
    call_id: str = ""
    remark: Callable[[str], None] = lambda note: None
    """Tells the model what a script's result has no place for, such as that it is incomplete."""


@value
class CallPart:
    """One file of a call that changes several, as a call of the tool that `action` names."""

    arguments: Mapping[str, Any]
    action: Action
    preview: Callable[[], Preview]


@value
class PlannedCall:
    action: Action
    run: Callable[[ToolContext], Awaitable[ToolOutput]]
    """Raises ToolError for what the model can mend. A cancel ends all that it started."""
    preview: Callable[[], Preview] | None = None
    """Raises ToolError if the call is bound to fail."""
    check_looking: Callable[[Callable[[Action], Verdict]], Awaitable[Verdict | None]] | None = None
    """Given a judge of reads: `allow` if the command only looks, `ask` if a file or the
    repository is in the way, and otherwise None."""
    parts: tuple[CallPart, ...] = ()
    """If there are any, rules, hooks and people judge each of these in place of the whole."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    @property
    def access(self) -> Access: ...

    def plan(self, arguments: Mapping[str, Any]) -> PlannedCall:
        """Check the arguments and say what the call would do, doing none of it.

        Raises ToolError.
        """


class ToolSource(Protocol):
    """A set of tools, with whatever they need to run, such as files or a server.

    The runtime enters it for each session and leaves it when it closes. One that sessions share
    is entered again while open, and frees its resources at the last exit.
    """

    def tools(self) -> Mapping[str, Tool]:
        """By name. It does no I/O and works before entry; the answer may change over time."""

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *error: object) -> None: ...


FileChange = Mapping[str, Any]
"""The details of a result that changed a file: `path`, `backup`, `sha256Before`, `sha256After`."""


@value
class FileUndo:
    """What an undo does with one file."""

    path: str
    outcome: Literal["restore", "delete", "changed", "no_backup"]
    """The last two say why the file is left alone."""

    @property
    def is_left(self) -> bool:
        return self.outcome not in ("restore", "delete")


@value
class FileDiff:
    """How a file differs from what it was before the session first changed it."""

    path: str
    status: Literal["added", "changed", "deleted", "unknown"]
    """`unknown`: the file or its backup can no longer be read as text."""
    diff: str
    """A unified diff, with secrets masked. Empty if the status is `unknown`."""


@value
class JobState:
    """A background job at one moment. Secrets are masked."""

    id: int
    command: str
    status: Literal["running", "exited", "stopped"]
    exit_code: int | None
    """Set if it has exited; negative for a signal."""
    output: str
    """The end of what it has printed."""


class Jobs(Protocol):
    """The commands that a session and its sub-tasks run in the background."""

    on_end: Callable[[JobState], None]
    notify: Callable[[Notice], None]
    """Tells the user what was done while a command ran."""

    def states(self) -> tuple[JobState, ...]: ...

    def take_ended(self) -> Sequence[JobState]:
        """Those whose end the model has not heard of. Each is returned once."""

    def move_to_background(self) -> bool:
        """End the calls that wait for a command, and let it run on. False if none does."""

    async def stop(self, job_id: int) -> JobState:
        """Raises UsageError if there is no such job."""

    async def stop_all(self) -> None: ...


class Sandbox(Protocol):
    """Confines the commands of one session."""

    def fault(self) -> Notice | None:
        """Why it cannot be used, and how to mend that. None once it has proved that it confines."""

    def protects(self, path: str) -> bool:
        """Whether it keeps commands from changing this path in the working folder."""

    def close(self) -> None: ...


class BuiltinTools(ToolSource, Protocol):
    """The file and shell tools of one session, which can take back their changes to files."""

    @property
    def jobs(self) -> Jobs: ...

    def for_subtask(self) -> "BuiltinTools":
        """The same tools, with no file read yet. They are open for as long as these are."""

    def sandbox(self) -> Sandbox:
        """The one that these tools use. They close it."""

    def save_output(self, text: str, suffix: str) -> str | None:
        """The path of a new file with this text, which `read` may open. None if that fails."""

    def forget_reads(self, paths: Iterable[str], from_line: int = 1) -> None:
        """The model does not see these files from that line on, so `write` may not replace them."""

    def diff(self, changes: Sequence[FileChange]) -> tuple[FileDiff, ...]:
        """The changed files that still differ, by path. `changes` come oldest first."""

    def plan_undo(self, changes: Sequence[FileChange]) -> tuple[FileUndo, ...]:
        """What would become of each file. `changes` come oldest first."""

    def undo(self, changes: Sequence[FileChange], plan: Sequence[FileUndo]) -> str | None:
        """Copy the files to a lasting folder, carry out the plan, and return that folder.

        None if no file is touched. Raises AmaError, with nothing changed, if it fails.
        """


class MakeTool(Protocol):
    def __call__(
        self,
        function: Callable[..., Any],
        name: str | None,
        description: str | None,
        needs_approval: bool,
    ) -> Tool:
        """Raises UsageError for a function that a model could not call."""


class ArgumentType(Protocol[T_co]):
    """A Python type as the arguments of a tool."""

    @property
    def schema(self) -> Mapping[str, Any]:
        """The JSON Schema of an object."""

    def parse(self, arguments: Mapping[str, Any]) -> T_co:
        """Raises ToolError, saying what does not fit."""


class MakeArgumentType(Protocol):
    def __call__(self, kind: type[T_co], /) -> ArgumentType[T_co]: ...


class ImageLoader(Protocol):
    """Both methods raise UsageError for a text-only model and for an image that cannot be sent.

    Resizing a large image takes a while: call them in a thread.
    """

    def load(self, path: str, model: Model) -> Image:
        """`path` may start with `~` or be relative to the working folder."""

    def fit(self, data: bytes, model: Model) -> Image:
        """The image within the endpoint's limits; untouched if it already is."""
