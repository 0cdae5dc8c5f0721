import pytest

from ama.adapters.shell.sandbox.failures import explain_failure


@pytest.mark.parametrize(
    "output",
    [
        "ModuleNotFoundError: No module named 'cart'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'a.txt'",
        "FAILED testNumberOfSeats, testFilePermissions, testPageAccess",
    ],
)
def test_an_ordinary_failure_is_not_put_down_to_the_sandbox(output):
    assert explain_failure(output, network=False) == ""


@pytest.mark.parametrize(
    ("output", "cause"),
    [("npm error code ENOTFOUND", "reaches only"), ("Error: EROFS, open 'a'", "writes only")],
)
def test_an_error_code_names_its_cause(output, cause):
    assert cause in explain_failure(output, network=False)
