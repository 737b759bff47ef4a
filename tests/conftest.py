"""The real binary, servers started from it, and a receiver of their webhooks, for every Python suite."""

import contextlib
import json
import os
import queue
import subprocess
import tempfile
import threading
import urllib.request
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import PATIENCE, ROOT

ADMIN_KEY = "an-admin-key-for-tests"
# Never through a proxy that the environment names: the server is on this machine.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    url: str
    key: str = ADMIN_KEY

    def call(self, method, path, body=None, key=None):
        """Sends text as it is and anything else as JSON. Raises unless the reply is a success."""
        data = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        headers = {"Authorization": f"Bearer {key or self.key}"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with DIRECT.open(request, timeout=PATIENCE) as reply:
            return json.loads(reply.read() or "null")


@pytest.fixture(scope="session")
def binary():
    built = ROOT / (os.environ.get("CARGO_TARGET_DIR") or "target") / "debug/edgewatch"
    return Path(os.environ.get("EDGEWATCH_BIN") or built).resolve()


@pytest.fixture(scope="session")
def serve(binary):
    """Starts a server with a private Postgres. All are stopped when the tests end."""
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="edgewatch-"))
            inherited = {k: v for k, v in os.environ.items() if not k.startswith(("EDGEWATCH_", "DATABASE_URL"))}
            settings = {"EDGEWATCH_ADMIN_KEY": ADMIN_KEY, "EDGEWATCH_DATABASE__TIMEOUT_SECONDS": "60"}
            command = [binary, "serve", "--listen", "127.0.0.1:0", "--data-dir", folder, *flags]
            process = subprocess.Popen(
                command, env=inherited | settings | (env or {}), stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            first_line = process.stdout.readline()
            assert "http://" in first_line, "the server did not start"
            return Server(first_line.split()[-1])

        yield start


@pytest.fixture
def receiver():
    """Answers with what its `status()` gives, and puts the headers and body of each request in its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), server.status()
            server.requests.put((dict(self.headers), body))
            self.send_response_only(status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests, server.status = (
            f"http://127.0.0.1:{server.server_port}",
            queue.Queue(),
            lambda: 204,
        )
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()
