"""A program in a pseudo-terminal, and the screen that a person would see."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import pyte

ENTER, ESCAPE, UP, DOWN, TAB = "\r", "\x1b", "\x1b[A", "\x1b[B", "\t"
ALT_ENTER, ALT_UP = "\x1b\r", "\x1b[1;3A"


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class PseudoTerminal:
    """Bytes in and out. Leaving the `with` ends the program."""

    def __init__(self, argv, env, cwd=None, *, columns=100, rows=150):
        self.output = bytearray()
        self._master, self._slave = os.openpty()
        self._set_size(columns, rows)
        self._modes_before = termios.tcgetattr(self._master)
        self.process = subprocess.Popen(
            argv,
            env={"TERM": "xterm-256color", **env},
            cwd=cwd,
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        os.close(self._master)
        os.close(self._slave)
        self.process.wait()

    @property
    def is_restored(self):
        """Whether it echoes, edits lines, shows its cursor and pastes as it did at the start."""
        out = self.output
        return (
            termios.tcgetattr(self._master)[:4] == self._modes_before[:4]
            and out.rfind(b"\x1b[?25l") <= out.rfind(b"\x1b[?25h")
            and all(out.rfind(b"?%dh" % mode) <= out.rfind(b"?%dl" % mode) for mode in (2004, 2026))
        )

    def hang_up(self):
        """Close the terminal's window."""
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self._master)

    def type(self, keys, encoding="utf-8"):
        os.write(self._master, keys.encode(encoding))

    def read(self, wait_s):
        """What arrives within that time; empty if nothing does."""
        if not select.select([self._master], [], [], wait_s)[0]:
            return b""
        data = os.read(self._master, 1 << 16)
        self.output += data
        return data

    def wait_until(self, happened, timeout_s=20):
        deadline = time.monotonic() + timeout_s
        while not happened():
            if time.monotonic() > deadline:
                raise TimeoutError(f"It did not happen. The terminal shows:\n{self.text}")
            self.read(0.02)

    def exit_code(self):
        self.wait_until(lambda: self.process.poll() is not None)
        while self.read(0):
            pass
        return self.process.returncode

    @property
    def text(self):
        return self.output[-4000:].decode(errors="replace")

    def _set_size(self, columns, rows):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


class Terminal(PseudoTerminal):
    """With a screen, by default so tall that nothing scrolls off it."""

    def __init__(self, argv, env, cwd=None, *, columns=100, rows=150):
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        super().__init__(argv, env, cwd, columns=columns, rows=rows)

    @property
    def text(self):
        rows = (row for _, row in sorted(self.screen.buffer.items()))
        lines = ("".join(row[x].data for x in range(max(row, default=-1) + 1)) for row in rows)
        return "\n".join(line.rstrip() for line in lines).rstrip()

    def read(self, wait_s):
        data = super().read(wait_s)
        self._stream.feed(data)
        return data

    def resize(self, columns):
        self.screen.resize(columns=columns)
        self._set_size(columns, self.screen.lines)

    def see(self, *texts):
        self.wait_until(lambda: all(text in self.text for text in texts))

    def send(self, line, *then_see):
        self.type(line + ENTER)
        self.see(*then_see)

    def settle(self):
        """Wait until nothing is running."""
        self.wait_until(lambda: not self.read(0.05) and "interrupts" not in self.text)

    def answer(self, title, keys):
        """Wait until that question has the keyboard, and until these keys have closed it."""
        self.see(title, "enter chooses")
        self.type(keys)
        self.wait_until(lambda: title not in self.text)
