from base64 import b64encode
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from ama.adapters.images.clipboard import SystemClipboard
from ama.domain.errors import AmaError
from ama.testing.clock import FakeClock

PNG = b"\x89PNG\r\n\x1a\n..."
SYSTEMS = [
    ("darwin", {}, "osascript", f"«data PNGf{PNG.hex()}»\n".encode(), "pbcopy"),
    ("linux", {"WAYLAND_DISPLAY": "w", "DISPLAY": ":0"}, "wl-paste", PNG, "wl-copy"),
    ("linux", {"DISPLAY": ":0"}, "xclip", PNG, "xclip"),
    ("win32", {}, "powershell.exe", b64encode(PNG) + b"\r\n", "powershell.exe"),
]


@pytest.fixture
def run(mocker):
    mocker.patch("shutil.which", side_effect=lambda name, path: name)
    return mocker.patch("subprocess.run")


@pytest.mark.parametrize(("platform", "environ", "paster", "printed", "copier"), SYSTEMS)
def test_each_system_pastes_and_copies(run, tmp_path, platform, environ, paster, printed, copier):
    clipboard = SystemClipboard(tmp_path / "clipboard", environ, FakeClock(), platform)
    run.return_value.stdout = printed
    saved = Path(clipboard.save_image())
    assert (saved.parent.name, saved.suffix, saved.read_bytes()) == ("clipboard", ".png", PNG)
    clipboard.copy_text("é $(x)")
    assert [call.args[0][0] for call in run.call_args_list] == [paster, copier]
    assert run.call_args.kwargs["input"] == "é $(x)".encode()


def test_a_clipboard_with_no_image_saves_nothing(run, tmp_path):
    run.side_effect = CalledProcessError(1, "xclip")
    assert SystemClipboard(tmp_path, {"DISPLAY": ":0"}, FakeClock(), "linux").save_image() is None


def test_with_no_desktop_the_error_says_what_to_install(tmp_path):
    with pytest.raises(AmaError, match="wl-clipboard"):
        SystemClipboard(tmp_path, {}, FakeClock(), "linux").copy_text("a")
