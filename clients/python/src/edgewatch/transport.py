"""HTTP with kept connections, timeouts and retries."""

import http.client
import json
import os
import random
import ssl
from collections.abc import Callable, Mapping
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from .discovery import locate
from .errors import Conflict, EdgewatchError, Refused, Unreachable, Unsendable

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 5.0
# A large body earns more time for its reply at this rate.
BYTES_A_SECOND = 500_000
# Well inside the time after which the service closes an idle connection.
KEPT_SECONDS = 10


def path_of(model: str) -> str:
    return f"/v1/models/{quote(checked_id(model), safe='')}"


def checked_id(model: object) -> str:
    if not isinstance(model, str):
        raise Unsendable("invalid_model_id", f"give a stored model's id as text, not a {type(model).__name__}")
    return model


class Transport:
    """Retries every call, unless it is told that a repeat would do harm."""

    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        self._url, self._key, self._timeout, self._retries = url, key, timeout, retries
        self._idle: list[tuple[Connection, float]] = []
        self._pid = os.getpid()

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        body: bytes | None = None,
        *,
        repeatable: bool = True,
        patience: float = 0,
        decode: Callable[[bytes], Any] = json.loads,
    ) -> Any:
        """Gives the decoded reply, for which it waits `patience` seconds longer than the timeout."""
        given = {name: "true" if value is True else value for name, value in query.items() if value}
        target = f"{path}?{urlencode(given, doseq=True)}" if given else path
        attempt = 0
        while True:
            pause = FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1.5)
            try:
                return self._attempt(method, target, body, patience, decode)
            except Busy as busy:
                failure, pause = Unreachable(str(busy)), max(pause, busy.retry_after)
            except Unreachable as error:
                failure = error
            # Only a connection that was refused shows that the service has not acted on the request.
            may_repeat = repeatable or isinstance(failure.__cause__, ConnectionRefusedError)
            if attempt >= self._retries or not may_repeat:
                raise failure
            attempt += 1
            sleep(min(pause, LONGEST_PAUSE))

    def page(self, path: str, query: Mapping[str, object], patience: float) -> str:
        """One of the dashboard's."""
        return str(self.call("GET", path, query, patience=patience, decode=bytes.decode))

    def items(self, path: str, query: Mapping[str, object] | None = None) -> list[dict[str, Any]]:
        """Every page of a list."""
        items: list[dict[str, Any]] = []
        cursor = None
        while True:
            page = self.call("GET", path, {**(query or {}), "cursor": cursor})
            items += page["items"]
            if not (cursor := page["next_cursor"]):
                return items

    def _attempt(
        self, method: str, target: str, body: bytes | None, patience: float, decode: Callable[[bytes], Any]
    ) -> Any:
        connection = self._take_idle() or Connection(*locate(self._url, self._key), self._timeout)
        try:
            reply, text = connection.exchange(method, target, body, patience)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            self.close()
            raise Unreachable(f"{connection.name} does not answer: {error}") from error
        self._idle.append((connection, monotonic()))
        if reply.status >= 500 or reply.status in (408, 429):
            wait = reply.getheader("Retry-After", "")
            raise Busy(
                f"{connection.name} answered {reply.status} {reply.reason}", int(wait) if wait.isdecimal() else 0
            )
        try:
            if reply.status < 300:
                return decode(text)
            refusal = (Conflict if reply.status == 409 else Refused)(json.loads(text))
        except (ValueError, KeyError, TypeError):
            raise EdgewatchError(f"{connection.name} answered {reply.status}, and not as edgewatch does") from None
        raise refusal

    def _take_idle(self) -> "Connection | None":
        # A forked process that shared a socket with its parent could read the parent's reply.
        if self._pid != os.getpid():
            self._idle, self._pid = [], os.getpid()
        while True:
            try:
                connection, used_at = self._idle.pop()
            except IndexError:
                return None
            if monotonic() - used_at < KEPT_SECONDS:
                return connection
            connection.close()


class Busy(Exception):
    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Connection:
    """It follows no redirect and uses no proxy, so the key goes nowhere but the address given."""

    def __init__(self, url: str, key: str, timeout: float) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise EdgewatchError("write the service's address as http://127.0.0.1:8080 or https://HOST")
        if not (key.isascii() and key.isprintable()):
            raise EdgewatchError("the key holds a character that no key has")
        host = parts.netloc.rpartition("@")[2]
        self.name, self._prefix, self._timeout = f"{parts.scheme}://{host}", parts.path.rstrip("/"), timeout
        self._headers = {"Authorization": f"Bearer {key}", "User-Agent": "edgewatch-python"}
        self._http = (
            http.client.HTTPSConnection(host, timeout=timeout, context=ssl.create_default_context())
            if parts.scheme == "https"
            else http.client.HTTPConnection(host, timeout=timeout)
        )

    def exchange(
        self, method: str, target: str, body: bytes | None, patience: float
    ) -> tuple[http.client.HTTPResponse, bytes]:
        if self._http.sock is None:
            self._http.connect()
        self._http.sock.settimeout(self._timeout + patience + len(body or b"") / BYTES_A_SECOND)
        self._http.request(method, self._prefix + target, body, self._headers)
        reply = self._http.getresponse()
        return reply, reply.read()

    def close(self) -> None:
        self._http.close()
