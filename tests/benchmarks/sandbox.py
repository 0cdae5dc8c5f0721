"""The time that the sandbox adds to a command, in a usual repository and one ten times as large.

Confined and unconfined runs alternate, so that both meet the same noise.
"""

import asyncio
import statistics
import time

from tests.support.sandbox import Box, scratch_folder

RUNS = 60
FILES_PER_FOLDER = 10
SETTLE_S = 2.1  # A folder that changed in the last two seconds is listed again each time.


async def elapsed_ms(box, **arguments):
    started = time.perf_counter()
    await box.ok("true", **arguments)
    return (time.perf_counter() - started) * 1000


async def measure(files):
    with scratch_folder() as root:
        box = Box(root)
        box.make_repository()
        for name in (".env", "AGENTS.md", "../.config/ama/config.json", "../.ssh/config"):
            box.put(name, "{}")
        for n in range(files):
            box.put(f"tree/{n // FILES_PER_FOLDER}/{n}.py")
        await asyncio.sleep(SETTLE_S)
        await elapsed_ms(box, outsideSandbox=True)
        first = await elapsed_ms(box)
        pairs = [
            (await elapsed_ms(box, outsideSandbox=True), await elapsed_ms(box)) for _ in range(RUNS)
        ]
        await box.close()
    bare, confined = map(statistics.median, zip(*pairs, strict=True))
    least_bare, least_confined = map(min, zip(*pairs, strict=True))
    print(
        f"{files:>6,} files: {bare:.1f} ms bare, {confined:.1f} ms confined, "
        f"{confined - bare:.1f} ms added ({least_confined - least_bare:.1f} between the fastest); "
        f"the first, with the proof, {first:.0f} ms"
    )


if __name__ == "__main__":
    for size in (1_000, 10_000):
        asyncio.run(measure(size))
