import pytest

from ama.terminal.keys import Keymap
from ama.terminal.view.printer import Printer


class Sheet:
    """An interface that only collects rows."""

    is_inline = is_attended = True
    width = 41

    def __init__(self):
        self.keymap = Keymap()
        self.rows = []

    def show(self, rows):
        self.rows += rows


@pytest.fixture(scope="module")
def printer():
    return Printer(Sheet(), colours=True)
