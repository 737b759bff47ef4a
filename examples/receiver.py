"""Prints edgewatch's alerts, after checking their signatures.

EDGEWATCH_WEBHOOK_SECRET=whsec_... python receiver.py PORT
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from edgewatch import Event, InvalidWebhook, verify_webhook

MAX_BODY_BYTES = 1 << 20


def act_on(event: Event) -> None:
    print(f"ALERT {event.type} {event.model or ''}")
    for reason in event.reasons:
        print(f"  {reason.rule}: {reason.message}")
    sys.stdout.flush()


def main(secret: str, port: int) -> None:
    # An event may come twice. A receiver that must act only once keeps these ids in its database.
    seen: set[str] = set()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            body = self.rfile.read(min(int(length), MAX_BODY_BYTES) if length.isdecimal() else 0)
            try:
                event = verify_webhook(secret, body, self.headers)
            except InvalidWebhook as error:
                self.send_error(401, str(error))
                return
            if event.id not in seen:
                act_on(event)
                seen.add(event.id)
            # Anything but a 2xx has the event sent again.
            self.send_response_only(204)
            self.end_headers()

    HTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("EDGEWATCH_WEBHOOK_SECRET"):
        sys.exit(__doc__)
    main(os.environ["EDGEWATCH_WEBHOOK_SECRET"], int(sys.argv[1]))
