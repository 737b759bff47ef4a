"""Checks a webhook's signature, as Standard Webhooks lays down."""

import base64
import hmac
import json
import time
from collections.abc import Iterable
from typing import Protocol

from .documents import Event, known_fields
from .errors import InvalidWebhook


class Headers(Protocol):
    """A dict, or the request headers of any web framework."""

    def items(self) -> Iterable[tuple[str, str]]: ...


def verify_webhook(secret: str, body: bytes | str, headers: Headers, *, tolerance: float = 300) -> Event:
    """The event in a request, if it was signed with `secret` within `tolerance` seconds of now.

    `body` must be the request's own bytes: JSON that has been parsed and written again will not match.
    """
    key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    if not key:
        raise ValueError("the webhook's secret is empty")
    body = body.encode() if isinstance(body, str) else body
    named = {name.lower(): value for name, value in headers.items()}
    try:
        message, timestamp, signatures = (named[f"webhook-{name}"] for name in ("id", "timestamp", "signature"))
        age = time.time() - int(timestamp)
        signed = f"{message}.{timestamp}.".encode() + body
        offered = signatures.encode().split()
    except (KeyError, ValueError, OverflowError):
        raise InvalidWebhook("a webhook-id, webhook-timestamp or webhook-signature is missing or malformed") from None
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    if not any(hmac.compare_digest(expected, signature) for signature in offered):
        raise InvalidWebhook("no signature matches the secret")
    if abs(age) > tolerance:
        raise InvalidWebhook(f"it was signed {age:.0f} seconds ago")
    event = json.loads(body)
    return Event(**known_fields(Event, {**event["data"], **event, "id": message}))
