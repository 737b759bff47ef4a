"""The data and options of one call, as the program's files and flags."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from . import frames, program
from .encoding import Rows, column_choices, plain, rows_body
from .errors import EdgewatchError, Refused, Unsendable
from .labels import LONGEST_ID, Purpose, flat, model_id

Data: TypeAlias = Rows | str | os.PathLike[str]

#: The options that take a table, as the data itself does.
TABLE_OPTIONS = ("prices", "benchmark", "simulated")
#: The flags that shape a command's output or exit code, and what takes the place of each.
OUTPUT_FLAGS = {
    "fail_on": "test the result's `status`",
    "html": "call the result's `to_html`",
    "json": "read the result's `document`",
    "history": "run `edgewatch portfolio --history`",
    "help": "see help(edgewatch.check)",
}


@dataclass(frozen=True)
class SavedTable:
    """A user's file. A result reads it again for its series and report, so it must stay as it was."""

    path: Path
    version: tuple[int, int] | None

    @staticmethod
    def version_of(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None

    def put_in(self, folder: Path) -> Path:
        if self.version_of(self.path) != self.version:
            raise EdgewatchError(f"{self.path} has changed since it was judged; judge it again")
        return self.path


@dataclass(frozen=True)
class FrameTable:
    """A frame as it was at the time of the call."""

    name: str
    body: bytes

    def put_in(self, folder: Path) -> Path:
        # The program names a model after its file.
        path = Path(tempfile.mkdtemp(dir=folder)) / f"{self.name.replace(os.sep, '-')[:LONGEST_ID]}.csv"
        path.write_bytes(self.body)
        return path


def purpose_of(options: Mapping[str, Any], option: str | None = None) -> Purpose:
    """That of a call's data, or of the table in one of its options."""
    columns = column_choices(options.get("columns"))
    if option == "prices":
        return Purpose(unnamed="close")
    if option:
        # Under a name that it does not know, the program tells prices from returns by the values.
        return Purpose({option: columns[option]} if option in columns else {}, unnamed="series", is_performance=True)
    has_forecasts = options.get("prices") is not None or options.get("kind") not in (None, "pnl")
    # With a balance the data are one account's trades.
    are_returns = not has_forecasts and options.get("balance") is None
    return Purpose(columns, is_performance=are_returns, is_fleet=are_returns and options.get("wide") != "symbols")


def table_of(data: Data, name: str, purpose: Purpose) -> SavedTable | FrameTable:
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser().absolute()
        return SavedTable(path, SavedTable.version_of(path))
    if (body := rows_body(data, purpose)) is None:
        raise Refused({"status": 422, "code": "no_rows", "detail": f"{name}: there are no rows"})
    return FrameTable(name, body)


class Inputs:
    def __init__(self, data: Mapping[str, Data], options: Mapping[str, Any]) -> None:
        given = {name: value for name, value in options.items() if value is not None and switch(value) is not False}
        if flag := next((name for name in given if name in OUTPUT_FLAGS), None):
            raise Unsendable("unknown_setting", f"`{flag}` is only for the command line; {OUTPUT_FLAGS[flag]}")
        if "timezone" not in given and (zone := frames.shared_zone(data.values())):
            given["timezone"] = zone
        self._tables = [table_of(table, flat(name), purpose_of(options)) for name, table in data.items()]
        self._option_tables = {
            name: table_of(given.pop(name), name, purpose_of(options, name)) for name in TABLE_OPTIONS if name in given
        }
        self._flags = [flag for name, value in given.items() for flag in flags_of(name, value)]

    def run(self, command: str, *flags: str) -> program.Output:
        with tempfile.TemporaryDirectory(prefix="edgewatch-") as folder:
            names = {}

            def path_of(table: SavedTable | FrameTable) -> str:
                path = str(table.put_in(Path(folder)))
                if isinstance(table, FrameTable):
                    names[path] = f"the frame `{table.name}`"
                return path

            files = [f"--{name}={path_of(table)}" for name, table in self._option_tables.items()]
            return program.run([command, *flags, *self._flags, *files, *map(path_of, self._tables)], names)

    def report(self, command: str, *flags: str) -> str:
        with tempfile.TemporaryDirectory(prefix="edgewatch-") as folder:
            page = Path(folder) / "report.html"
            self.run(command, "--json", f"--html={page}", *flags)
            return page.read_text(encoding="utf-8")


def switch(value: Any) -> bool | None:
    """None unless it is Python's or numpy's true or false."""
    numpy = sys.modules.get("numpy")
    return bool(value) if isinstance(value, bool) or (numpy and isinstance(value, numpy.bool_)) else None


def flags_of(name: str, value: Any) -> list[str]:
    """A value is joined to its flag, so that one which starts with a dash is still a value."""
    if name == "columns":
        return [f"--column={field}={flat(column)}" for field, column in value.items()]
    # A model may go by the name of its column.
    if name == "weights" and hasattr(value, "items"):
        value = [f"{model_id(model)}={text_of(share)}" for model, share in value.items()]
    elif name == "models" and not isinstance(value, str) and isinstance(value, Iterable):
        value = [model_id(model) for model in value]
    elif name == "challenges":
        value = model_id(value)
    flag = f"--{name.replace('_', '-')}"
    return [flag] if switch(value) is True else [f"{flag}={text_of(value)}"]


def text_of(value: Any) -> str:
    if hasattr(value, "items"):
        return ",".join(f"{key}={text_of(item)}" for key, item in value.items())
    if isinstance(value, list | tuple | set):
        return ",".join(map(text_of, value))
    try:
        written = plain(value)
    except TypeError:
        # Such as a path or a time zone.
        return str(value)
    if isinstance(written, float) and written.is_integer():
        # pandas makes floats of the counts in a series that also holds fractions.
        written = int(written)
    return written if isinstance(written, str) else json.dumps(written)
