import asyncio
import os
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.sandbox import Box, scratch_folder

NOBODY = 65534


@contextmanager
def as_nobody():
    """Root stays the saved id, to come back to. No program that is started inherits that."""
    groups = os.getgroups()
    os.setgroups([])
    os.setresgid(NOBODY, NOBODY, 0)
    os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
        os.setgroups(groups)


@pytest.fixture(scope="session")
def modules_loaded():
    """Python itself may lie in root's home, from where another user cannot load a module."""

    async def use_once():
        with scratch_folder() as root:
            box = Box(root)
            await box.ok("seq 100000")
            await box.close()

    asyncio.run(use_once())


@pytest.fixture(params=["root", "plain user"])
async def box(request, modules_loaded):
    is_root = os.geteuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("needs root")
    with ExitStack() as stack:
        if request.param == "plain user" and is_root:
            stack.enter_context(as_nobody())
        box = Box(stack.enter_context(scratch_folder()))
        yield box
        await box.close()
