"""Someone with a ChatGPT plan, who runs the real command and plays the browser."""

import json
import subprocess
from contextlib import ExitStack, contextmanager

import httpx

from tests.support.chatgpt.backend import Backend
from tests.support.chatgpt.issuer import Issuer
from tests.support.ports import free_port

MODEL = "chatgpt/gpt-6.1-sol"


def visit(url):
    with httpx.Client(trust_env=False, verify=False) as browser:  # plain HTTP: load no CAs
        return browser.get(url)


def approve(authorize_url):
    """The address to which the issuer sends the browser."""
    return visit(authorize_url).headers["location"]


def sign_in(ama, *flags, browse=approve):
    """`browse` takes the printed address, and gives the callback to visit or to paste."""
    with ama.start("auth", "login", "chatgpt", *flags, encoding="utf-8") as process:
        try:
            said, pasted = "", ""
            for line in process.stderr:
                said += line
                if line.startswith("http"):
                    pasted = browse(line.strip())
                    if "--paste" not in flags:
                        visit(pasted)
                    break
            process.stdin.write(pasted + "\n" if "--paste" in flags else "")
            process.stdin.close()
            said += process.stderr.read()
            return subprocess.CompletedProcess(flags, process.wait(), process.stdout.read(), said)
        finally:
            process.kill()


class Plan:
    def __init__(self, ama, issuer, backend):
        self.ama, self.issuer, self.backend, self.flavor = ama, issuer, backend, backend.flavor
        self.auth_file = ama.config_dir / "auth.json"
        ama.env |= {"AMA_CHATGPT_ISSUER": issuer.url, "AMA_CHATGPT_BASE_URL": backend.base_url()}
        self.configure()

    def configure(self, ports=None, chatgpt=(), **config):
        ports = ports or [free_port()]
        self.issuer.codex_ports = set(ports)
        login = {"flavor": self.flavor, "redirectPorts": ports, **dict(chatgpt)}
        self.ama.configure(auth={"chatgpt": login}, **config)

    def signed_in(self, expires_in_s=3600, **others):
        entry = self.issuer.entry(self.flavor, expires_in_s)
        self.auth_file.write_text(json.dumps({"providers": {"chatgpt": entry, **others}}))
        self.auth_file.chmod(0o600)
        return entry

    @property
    def entries(self):
        exists = self.auth_file.exists()
        return json.loads(self.auth_file.read_text())["providers"] if exists else {}

    @property
    def entry(self):
        return self.entries.get("chatgpt")


@contextmanager
def plan_of(ama, flavor, **backend_options):
    with ExitStack() as servers:
        issuer = servers.enter_context(Issuer())
        yield Plan(ama, issuer, servers.enter_context(Backend(issuer, flavor, **backend_options)))
