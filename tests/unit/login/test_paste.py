import pytest

from ama.domain.login.attempt import pasted_callback
from ama.domain.login.errors import LoginFailed

ADDRESS = "http://127.0.0.1:1455/auth/callback?code=a%2Bb&state=xyz"


@pytest.mark.parametrize(
    "shape",
    ["{}", "  {}\r\n", '"{}"', " ' {} ' ", "“{}”", "<{}>", "\ufeff{}#top", "\x1b[200~{}\x1b[201~"],
)
def test_what_surrounds_a_pasted_address_is_ignored(shape):
    assert pasted_callback(shape.format(ADDRESS)) == {"code": "a+b", "state": "xyz"}


@pytest.mark.parametrize(
    "pasted", ["", "only-the-code", "https://issuer.example/authorize?state=x&code_challenge=y"]
)
def test_anything_else_is_refused_without_being_repeated(pasted):
    with pytest.raises(LoginFailed, match="whole address") as failure:
        pasted_callback(pasted)
    assert "only-the-code" not in str(failure.value)
