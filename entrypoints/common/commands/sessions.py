"""`/compact`, `/diff`, `/name`, `/export` and `/jobs`: commands on the current session."""

import os
import re

from ama.application.ports.tools import JobState
from ama.common.commands.app import App
from ama.domain.conversation.summary import without_added_blocks
from ama.domain.errors import UsageError
from ama.domain.globs import with_home
from ama.domain.phrase import joined, phrase, translatable
from ama.domain.text import one_line

_STATUS = translatable({"added": "added", "changed": "changed", "deleted": "deleted"})
_JOB_STATUS = translatable(
    {"running": "running", "stopped": "stopped", "exited": "exited with {code}"}
)


async def compact(app: App, instructions: str) -> None:
    done = await app.wait_for(phrase("Compacting"), app.session.compact(instructions or None))
    app.show_markdown(without_added_blocks(done.summary))


async def diff(app: App, _: str) -> None:
    printer, changes = app.printer, app.session.diff()
    for file in changes.files:
        name = file.path.removeprefix(f"{app.cwd}/")
        if file.status == "unknown":
            printer.notice(
                phrase("{name} cannot be compared: it or its backup is unreadable.", name=name)
            )
        else:
            app.show_diff(phrase(_STATUS[file.status]), name, file.diff)
    if not changes.files:
        printer.notice(phrase("No edit of this session has left a file changed."))
    if changes.ran_commands:
        printer.notice(phrase("A file that only a command changed is not listed. Try git status."))


async def name(app: App, typed: str) -> None:
    if typed:
        app.session.rename(one_line(typed))
    called = app.session.state().name
    app.printer.notice(
        phrase("This session is called {name}.", name=called)
        if called
        else phrase("Give a name: /name NAME.")
    )


async def export(app: App, typed: str) -> None:
    short_id = re.sub(r"\W", "_", app.session.id[:8])
    name = typed.strip("'\"") or f"ama-{short_id}.md"
    text = app.session.export()
    path = os.path.join(app.cwd, with_home(name, app.services.home))
    try:
        app.services.create_file(path, text)
    except FileExistsError:
        raise UsageError(
            phrase("{name} exists already. Name another file: /export FILE.", name=name)
        ) from None
    except OSError as error:
        raise UsageError(
            phrase(
                "{name} cannot be written: {cause}. Name another.", name=name, cause=error.strerror
            )
        ) from error
    app.printer.notice(phrase("Saved this session as {name}.", name=name))


async def jobs(app: App, typed: str) -> None:
    states = app.session.jobs()
    if not typed:
        if states:
            app.printer.table(map(_job_row, states))
        else:
            app.printer.notice(phrase("There are no background jobs."))
        return
    asked = re.fullmatch(r"(stop\s+)?([0-9]{1,9})", typed)
    job = next((job for job in states if asked and job.id == int(asked[2])), None)
    if not asked or not job:
        raise UsageError(
            phrase("Give the number of a job that /jobs lists: /jobs 1, or /jobs stop 1.")
        )
    if asked[1] and job.status == "running":
        await app.wait_for(phrase("Stopping"), app.session.stop_job(job.id))
    else:
        app.printer.table([_job_row(job)])
        app.show_output(job.output)


def _job_row(job: JobState) -> tuple[str, str]:
    status = phrase(_JOB_STATUS[job.status], code=job.exit_code)
    return joined((str(job.id), status), "  "), one_line(job.command[:200])
