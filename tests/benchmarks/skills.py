"""What loading skills and listing them in the prompt adds to a start, in fresh processes."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.command import Ama

RUNS = 9
TIMED = """
import time
from ama.container import Container
from ama.container.startup import StartupOptions
project = Container(StartupOptions()).project
project.trust()
from ama.domain.resources.prompts import skills_section
started = time.process_time()
skills = project.resources().skills
skills_section(skills)
print(len(skills), (time.process_time() - started) * 1000)
"""
WORDS = "Use it when the user asks to build, check or publish one part of the project. " * 3
BODY = "A step of the work, told in one line of the usual length.\n" * 80


def cpu_ms(count):
    with tempfile.TemporaryDirectory() as root:
        ama = Ama(Path(root))
        for number in range(count):
            folder = ama.home / ".agents" / "skills" / f"skill-{number}"
            folder.mkdir(parents=True)
            front = f"name: skill-{number}\ndescription: {WORDS}\nlicense: MIT"
            (folder / "SKILL.md").write_text(f"---\n{front}\n---\n{BODY}")
        command = [sys.executable, "-c", TIMED]
        runs = [subprocess.check_output(command, env=ama.env, cwd=ama.cwd) for _ in range(RUNS)]
    assert {int(run.split()[0]) for run in runs} == {count}
    return statistics.median(float(run.split()[1]) for run in runs)


def main():
    for count in (0, 200):
        print(f"{count:>3} skills {cpu_ms(count):6.1f} ms of CPU")


if __name__ == "__main__":
    main()
