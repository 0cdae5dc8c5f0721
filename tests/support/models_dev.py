"""Documents in the shape of models.dev's api.json, and a server for them."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


def upstream_model(price=1, **changes):
    return {
        "name": "Some model",
        "reasoning": False,
        "tool_call": True,
        "modalities": {"input": ["text"], "output": ["text"]},
        "limit": {"context": 100_000, "output": 4000},
        "cost": {"input": price, "output": 2},
        **changes,
    }


def api_json(**vendors):
    return json.dumps({name: {"models": models} for name, models in vendors.items()}).encode()


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status)
        self.send_header("content-length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@contextmanager
def models_dev_server(env):
    """Answers every GET with its `status` and `body`, and puts its address in `env`."""
    with HTTPServer(("127.0.0.1", 0), Page) as server:
        server.status, server.body = 200, b"{}"
        env["AMA_MODELS_DEV_URL"] = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
