"""The test MCP server over HTTP, with an OAuth issuer that says yes to everyone."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

from tests.support.mcp_server import reply_to


class _Server(ThreadingHTTPServer):
    token = None
    """The one that it accepts. With None, it asks for none."""
    session = "first"
    issued = 0
    floods = False
    is_silent = False
    call_status = 200
    sends_events = False

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.server_port}"

    @property
    def url(self):
        return f"{self.origin}/mcp"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        origin, (path, _, query) = self.server.origin, self.path.partition("?")
        if "oauth-protected-resource" in path:
            self._send(200, {"resource": self.server.url, "authorization_servers": [origin]})
        elif "oauth-authorization-server" in path:
            names = ("authorization", "token", "registration")
            endpoints = {f"{name}_endpoint": f"{origin}/{name}" for name in names}
            methods = {"code_challenge_methods_supported": ["S256"]}
            self._send(200, {"issuer": origin, **endpoints, **methods})
        elif path == "/authorization":
            asked = dict(parse_qsl(query))
            answer = urlencode({"code": "code", "state": asked["state"]})
            self._send(302, location=f"{asked['redirect_uri']}?{answer}")
        else:
            self._send(405)

    def do_DELETE(self):
        if self.server.is_silent:
            self.rfile.read()  # Until the client hangs up.
        else:
            self._send(200)

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/registration":
            self._send(201, {**json.loads(body), "client_id": "client"})
        elif self.path == "/token":
            server.issued += 1
            server.token = f"access-token-number-{server.issued}"
            tokens = {"access_token": server.token, "refresh_token": f"refresh-me-{server.issued}"}
            self._send(200, {"token_type": "Bearer", **tokens})
        elif server.token and self.headers["authorization"] != f"Bearer {server.token}":
            self._send(401, **{"www-authenticate": "Bearer"})
        elif self.headers["mcp-session-id"] not in (None, server.session):
            self._send(404)
        elif server.is_silent and b"tools/list" in body:
            self.rfile.read()
        elif server.floods:
            self._send(200)
            with suppress(OSError):
                while True:
                    self.wfile.write(b" " * (1 << 20))
        elif b"tools/call" in body and server.call_status != 200:
            self._send(server.call_status)
        elif b"tools/call" in body and server.sends_events:
            self._send(200, **{"content-type": "text/event-stream"})
            for byte in f"data: {json.dumps(reply_to(json.loads(body)))}\r\n\r\n".encode():
                self.wfile.write(bytes([byte]))
        else:
            reply = reply_to(json.loads(body))
            self._send(200 if reply else 202, reply, **{"mcp-session-id": server.session})

    def _send(self, status, body=None, **headers):
        self.send_response(status)
        for name, text in {"content-type": "application/json", **headers}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def log_message(self, *_):
        pass


@contextmanager
def serve_mcp():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
