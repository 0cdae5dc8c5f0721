"""Going back: `/tree` and `/undo`."""

from collections.abc import Iterator, Mapping, Sequence

from ama.application.ports.tools import FileUndo
from ama.application.session.state import History
from ama.common.commands.app import App, Option, Question
from ama.common.language import tr
from ama.domain.conversation.entries import BranchSummary, Compaction, Entry, Item
from ama.domain.conversation.messages import AssistantMessage, UserMessage, text_of
from ama.domain.conversation.summary import without_added_blocks
from ama.domain.errors import AmaError, UsageError
from ama.domain.phrase import phrase, translatable
from ama.domain.resources.prompts import as_typed
from ama.domain.text import one_line

_MAX_INDENT = 16
_LABEL_CHARS = 300
_SUMMARY_OPTIONS = (
    Option(phrase("No, just go"), key="n"),
    Option(phrase("Yes, tell the model what was tried"), phrase("one request"), key="y"),
)
_UNDO_OPTIONS = (
    Option(phrase("No, leave it"), key="n"),
    Option(phrase("Yes"), phrase("a copy is kept"), key="y"),
)
_LEFT = translatable(
    {
        "changed": "{path} stays: it has changed since ama wrote it.",
        "no_backup": "{path} stays: its backup is gone or damaged.",
    }
)
_WILL = translatable(
    {"restore": "Undo will restore {path}", "delete": "Undo will delete {path}", **_LEFT}
)
_DID = translatable({"restore": "Restored {path}", "delete": "Deleted {path}", **_LEFT})


def outline(tree: History) -> Iterator[tuple[Entry, str]]:
    """The points that one can go to, depth first, with lines that show where branches part."""
    children = tree.children()

    def points_after(entry_id: str | None) -> Iterator[tuple[Entry, str]]:
        below = children.get(entry_id, [])[::-1]
        while below:
            entry = below.pop()
            if label := _label(entry.item):
                yield entry, label
            else:
                below += reversed(children.get(entry.id, []))

    def branches_after(entry_id: str | None, indent: str) -> list[tuple[Entry, str, str]]:
        """Last first. Each has its row, and the indent of the rows that follow it."""
        points = list(points_after(entry_id))[::-1]
        if len(points) == 1:
            return [(entry, indent + label, indent) for entry, label in points]
        indent = indent[-_MAX_INDENT:]
        return [
            (entry, f"{indent}├ {label}", f"{indent}│ ")
            if at
            else (entry, f"{indent}└ {label}", f"{indent}  ")
            for at, (entry, label) in enumerate(points)
        ]

    pending = branches_after(None, "")
    while pending:
        entry, row, indent = pending.pop()
        yield entry, row
        pending += branches_after(entry.id, indent)


def _label(item: Item) -> str | None:
    match item:
        case UserMessage():
            return tr("you: {text}", text=brief(as_typed(text_of(item.content))))
        # A reply that calls tools is no place to stop: its calls would go unanswered.
        case AssistantMessage() if item.text and not item.tool_calls and not item.failed:
            return f"  ama: {brief(item.text)}"
        case BranchSummary() | Compaction():
            return tr("summary: {text}", text=brief(without_added_blocks(item.summary)))
    return None


def brief(text: str) -> str:
    return one_line(text[:_LABEL_CHARS])


async def go_to(app: App, _: str) -> None:
    session, ui = app.session, app.ui
    tree = session.state().history
    points = list(outline(tree))
    if not points:
        raise UsageError(phrase("Nothing has been said yet, so there is nowhere to go."))
    on_branch = {entry.id for entry in tree.branch()}
    here = max((at for at, (entry, _) in enumerate(points) if entry.id in on_branch), default=-1)
    options = [
        Option(label, phrase("here") if at == here else "") for at, (_, label) in enumerate(points)
    ]
    answer = await ui.choose(
        Question(phrase("Go to"), options, default=max(0, here), searchable=True)
    )
    if answer is None:
        return
    target = points[answer.position][0]
    summarize = False
    if session.can_summarize(target.id):
        wish = await ui.choose(
            Question(phrase("Summarize the branch you leave?"), _SUMMARY_OPTIONS)
        )
        if wish is None:
            return
        summarize = wish.position == 1
    try:
        prompt = await app.wait_for(
            phrase("Summarizing"), session.go_to(target.id, summarize=summarize)
        )
    except AmaError as error:
        raise AmaError(
            phrase("Nothing moved; try again, or skip the summary. Why: {error}", error=error)
        ) from error
    app.printer.notice(phrase("The conversation now ends as below. Files are as they were."))
    app.show_branch()
    if prompt:
        ui.offer(as_typed(prompt))


async def undo(app: App, _: str) -> None:
    plan = app.session.plan_undo()
    if plan.needs_confirmation:
        for line in _file_lines(plan.files, _WILL, app.cwd):
            app.printer.notice(line)
        if plan.ran_commands:
            app.printer.notice(phrase("What the turn's commands did cannot be undone."))
        answer = await app.ui.choose(Question(phrase("Undo this much of the turn?"), _UNDO_OPTIONS))
        if answer is None or answer.position == 0:
            raise UsageError(phrase("Nothing was undone: a partial undo needs your yes."))
    undone = await app.session.undo(plan.id)
    lines = [phrase("Took back the last turn."), *_file_lines(undone.files, _DID, app.cwd)]
    if undone.copies_folder:
        lines.append(phrase("What undo took away is kept in {folder}", folder=undone.copies_folder))
    for line in lines:
        app.printer.notice(line)
    app.ui.offer(as_typed(undone.prompt))


def _file_lines(files: Sequence[FileUndo], wording: Mapping[str, str], cwd: str) -> list[str]:
    return [phrase(wording[file.outcome], path=file.path.removeprefix(f"{cwd}/")) for file in files]
