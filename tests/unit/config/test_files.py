import asyncio
import os
import subprocess
import sys

import pytest

from ama.adapters.files import async_file_lock, file_lock, read_user_text, write_atomically
from ama.domain.errors import AmaError, ConfigError


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, codec):
    (tmp_path / "f").write_bytes("# é\r\n中\r\n".encode(codec))
    assert read_user_text(tmp_path / "f") == "# é\n中\n"


def test_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "f").write_bytes("one\ncafé\n".encode("latin-1"))
    with pytest.raises(ConfigError, match=r"line 2.*Save it as UTF-8"):
        read_user_text(tmp_path / "f")


def test_a_rewrite_keeps_the_link_and_the_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_a_write_that_runs_out_of_room_leaves_only_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    script = """
import pathlib, resource
from ama.adapters.files import write_atomically
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
write_atomically(pathlib.Path("f"), b"x" * 100)
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"File too large: 'f'" in run.stderr
    assert (os.listdir(tmp_path), (tmp_path / "f").read_text()) == (["f"], "old")


async def test_a_held_lock_is_reported_after_the_wait(tmp_path):
    with file_lock(tmp_path / "f"):
        with pytest.raises(AmaError, match="file_locked"), file_lock(tmp_path / "f", wait_s=0):
            pass
        with pytest.raises(AmaError, match="file_locked"):
            async with async_file_lock(tmp_path / "f", wait_s=0):
                pass


async def test_cancelled_holders_and_waiters_leave_the_lock_free(tmp_path):
    async def hold():
        async with async_file_lock(tmp_path / "f"):
            await asyncio.Event().wait()

    tasks = [asyncio.create_task(hold()) for _ in range(2)]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    with file_lock(tmp_path / "f", wait_s=0):
        assert all(task.cancelled() for task in tasks)
