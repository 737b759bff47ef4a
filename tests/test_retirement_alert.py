"""A real model decays, and its alert is checked by another language's Standard Webhooks library."""

import csv
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

SPX = Path(__file__).parent.parent.parent / "shared/data/spx_yesterday.csv"
PATIENCE = 120


@pytest.fixture
def receiver():
    """Its URL, and a queue of the headers and bodies that it gets. It answers the first with 500."""
    requests, statuses = queue.Queue(), iter([500])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.put((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(next(statuses, 204))
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/alerts", requests
        server.shutdown()


@pytest.mark.skipif(not SPX.exists(), reason="../shared/data/spx_yesterday.csv is absent")
def test_a_decayed_model_is_retired_and_its_alert_is_retried_and_verifies(serve, receiver):
    server, (url, requests) = serve(), receiver
    secret = server.call("POST", "/v1/webhooks", {"url": url})["secret"]
    with SPX.open() as file:
        rows = [{name: row[name] for name in ("time", "forecast", "realised")} for row in csv.DictReader(file)]
    server.call("PUT", "/v1/models/spx", {"policy": "textbook"})
    server.call("PUT", "/v1/models/spx/backtest", [row for row in rows if row["time"] < "1965"])
    server.call("POST", "/v1/models/spx/returns", [row for row in rows if row["time"] >= "1965"])

    (first_headers, first_body), (headers, body) = (requests.get(timeout=PATIENCE) for _ in range(2))
    assert (headers["webhook-id"], body) == (first_headers["webhook-id"], first_body)
    event = Webhook(secret).verify(body, headers)
    assert (event["type"], event["data"]["model"], event["data"]["status"]) == ("model.retire", "spx", "retire")
    assert event["data"]["reasons"]
    assert len(server.call("GET", "/v1/events")["items"]) == 1
    assert server.call("GET", "/v1/models/spx/verdict")["trade"] is False
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(json.dumps(event | {"type": "model.recovered"}), headers)


def test_either_secret_verifies_during_a_rotation(serve, receiver):
    server, (url, requests) = serve(), receiver
    webhook = server.call("POST", "/v1/webhooks", {"url": url})
    rotated = server.call("POST", f"/v1/webhooks/{webhook['id']}/rotate")
    server.call("POST", f"/v1/webhooks/{webhook['id']}/test")
    headers, body = requests.get(timeout=PATIENCE)
    for secret in (webhook["secret"], rotated["secret"]):
        assert Webhook(secret).verify(body, headers)["type"] == "webhook.test"
