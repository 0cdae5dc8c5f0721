"""`/jobs`: list the background jobs, show one's output, or stop it."""

import re

from ama.application.ports.tools import JobState
from ama.common.commands.app import App
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase, translatable
from ama.domain.text import one_line

_STATUS = translatable({"running": "running", "stopped": "stopped", "exited": "exited with {code}"})


async def jobs(app: App, typed: str) -> None:
    states = app.session.jobs()
    if not typed:
        if states:
            app.printer.table(map(_row, states))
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
        app.printer.table([_row(job)])
        app.show_output(job.output)


def _row(job: JobState) -> tuple[str, str]:
    status = phrase(_STATUS[job.status], code=job.exit_code)
    return joined((str(job.id), status), "  "), one_line(job.command[:200])
