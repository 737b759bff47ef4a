"""A client for edgewatch, the live model-decay monitor."""

from .client import Client
from .documents import Event, Health, Reason, Receipt, Status, Verdict
from .errors import Conflict, EdgewatchError, InvalidWebhook, Refused, Unreachable
from .webhooks import verify_webhook

__all__ = [
    "Client",
    "Conflict",
    "EdgewatchError",
    "Event",
    "Health",
    "InvalidWebhook",
    "Reason",
    "Receipt",
    "Refused",
    "Status",
    "Unreachable",
    "Verdict",
    "verify_webhook",
]
