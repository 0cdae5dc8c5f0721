import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ama.cli.options import AsJson, AuthFile, ProfileFile
from ama.cli.output import note, say, say_json
from ama.cli.startup import open_container, run_online
from ama.domain.errors import UsageError
from ama.domain.phrase import phrase

if TYPE_CHECKING:
    from ama.domain.login.attempt import DeviceCode

Provider = Annotated[
    Literal["chatgpt"], typer.Argument(metavar="[chatgpt]", help="Only chatgpt has a login.")
]
_MAX_PASTE_BYTES = 64 * 1024


def _read_paste() -> str:
    import json

    line = sys.stdin.buffer.readline(_MAX_PASTE_BYTES + 1)
    if len(line) > _MAX_PASTE_BYTES:
        raise UsageError(
            phrase(
                "An address is at most {size} KB. Paste it alone.", size=_MAX_PASTE_BYTES // 1024
            )
        )
    return line.decode(json.detect_encoding(line), "replace")


def _show_device_code(device: "DeviceCode") -> None:
    note(
        phrase(
            "Open {url} on any device, and enter this code:\n\n  {code}\n",
            url=device.page_url,
            code=device.user_code,
        )
    )


def login(
    provider: Provider = "chatgpt",
    flavor: Annotated[
        Literal["siwc", "codex"] | None,
        typer.Option(help="siwc is the official way. Default: auth.chatgpt.flavor, else siwc."),
    ] = None,
    paste: Annotated[
        bool, typer.Option("--paste", help="Use a browser elsewhere, and paste its last address.")
    ] = False,
    device: Annotated[bool, typer.Option("--device", help="Use a device code (codex).")] = False,
    new_account: Annotated[
        bool, typer.Option("--new-account", help="Register anew, to change accounts (siwc).")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept the codex caution.")] = False,
    auth_file: AuthFile = None,
    profile: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Sign in with your own ChatGPT plan, for personal use."""
    from ama.cli.stdin import confirm
    from ama.cli.views.login import welcome

    if profile is not None:
        raise UsageError(
            phrase(
                "With a profile, ama starts no login. Run `ama auth login chatgpt --paste` in "
                "a terminal; add --auth-file if the profile names one."
            )
        )
    if paste and device:
        raise UsageError(phrase("Choose one of --paste and --device."))
    container = open_container(auth_file=auth_file)
    sign_in = container.login.sign_in()
    way = sign_in.flavor(
        flavor or container.config.settings().chatgpt.flavor, new_account=new_account
    )
    if caution := sign_in.caution(way):
        note(caution)
        confirm(phrase("Sign in this way?"), yes=yes)

    def open_page(url: str) -> None:
        note(
            phrase(
                "Sign in at this address. Without a browser here, start over with --paste."
                "\n\n{url}\n",
                url=url,
            )
        )
        container.login.browser()(url)

    if device:
        work = sign_in.by_device(way, _show_device_code)
    elif paste:
        attempt = sign_in.start_paste(way)
        note(phrase("Sign in at this address, in any browser:\n\n{url}\n", url=attempt.url))
        note(phrase("It ends on a page that does not load. Paste that page's whole address here:"))
        work = sign_in.finish_paste(attempt, _read_paste())
    else:
        work = sign_in.in_browser(way, open_page)
    say(
        welcome(
            run_online(container, work),
            container.models.catalog().builtin(provider).suggested_model or "MODEL",
        )
    )


def status(
    provider: Provider = "chatgpt",
    auth_file: AuthFile = None,
    profile: ProfileFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the ChatGPT login: its flavor, plan, token lifetime and quota."""
    from ama.cli.views.login import status_json, status_text

    container = open_container(profile=profile, auth_file=auth_file)
    found = run_online(container, container.login.describe_login()())
    if as_json:
        say_json({"provider": provider, **status_json(found)})
    else:
        say(status_text(found, container.shared.clock().now()))


def logout(
    provider: Provider = "chatgpt", auth_file: AuthFile = None, profile: ProfileFile = None
) -> None:
    """Revoke the ChatGPT login and delete it."""
    container = open_container(profile=profile, auth_file=auth_file)
    had_login = run_online(container, container.login.sign_out()())
    say(
        phrase("Signed out of {provider}.", provider=provider)
        if had_login
        else phrase("You were not signed in to {provider}.", provider=provider)
    )
