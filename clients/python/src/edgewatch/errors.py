"""What can go wrong."""

from collections.abc import Mapping
from typing import Any


class EdgewatchError(Exception):
    """The base of this package's errors."""


class Unreachable(EdgewatchError):
    """No answer came, after the retries. Rows may have been stored, and it is harmless to post them again."""


class Refused(EdgewatchError):
    """The service turned the call away, and changed nothing."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem)
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.row: int | None = problem.get("row")
        self.field: str | None = problem.get("field")

    def __str__(self) -> str:
        return self.detail


class Conflict(Refused):
    """At odds with what is stored, as another value for a stored row is."""


class InvalidWebhook(EdgewatchError):
    """A request was not signed with the secret, or not lately."""
