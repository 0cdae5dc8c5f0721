"""The text of the macOS profile. No test runs `sandbox-exec` itself."""

from ama.adapters.shell.sandbox.layout import Layout
from ama.adapters.shell.sandbox.seatbelt import Seatbelt

FOLDER = '/work/a") (allow default'
LAYOUT = Layout("/temp", [FOLDER], [f"{FOLDER}/.ama"], [f"{FOLDER}/.env"])


def test_paths_stay_out_of_the_profile_and_the_deepest_rule_comes_last():
    _, _, profile, *rest = Seatbelt(network=False).wrap(["true"], FOLDER, LAYOUT)
    assert "allow default" not in profile
    assert rest[1:4] == [f"-DP1={FOLDER}", f"-DP2={FOLDER}/.ama", f"-DP3={FOLDER}/.env"]
    allowed = profile.index('network-outbound (subpath (param "P1"))')
    assert allowed < profile.index('(deny file-write* (subpath (param "P2")))')
    assert allowed < profile.index('(deny file-read-data file-write* (subpath (param "P3")))')


def test_the_network_is_closed_unless_it_is_asked_for():
    closed, opened = (Seatbelt(network=n).wrap([], FOLDER, LAYOUT)[2] for n in (False, True))
    assert "(remote ip)" in opened
    assert "(remote ip)" not in closed
