"""Rows and frames to request bodies. What pandas or polars call missing is sent as missing."""

import csv
import datetime
import decimal
import importlib.util
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from . import labels
from .errors import Unsendable
from .joining import joined
from .labels import Purpose

# Below this, loading pyarrow costs more than it saves.
ARROW_FROM_ROWS = 5000


class Frame(Protocol):
    """A pandas or polars DataFrame, or a pandas Series."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Rows: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]] | Frame


def rows_body(rows: Rows, purpose: Purpose) -> bytes | None:
    """None if there are no rows."""
    # A frame's library is already loaded, so neither is ever imported here.
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    given = joined(rows)
    if polars and isinstance(given, polars.DataFrame | polars.LazyFrame):
        return polars_body(polars, given.lazy().collect())
    if pandas and isinstance(given, pandas.Series):
        given = given.to_frame(labels.column_of_series(pandas, given, purpose))
    if pandas and isinstance(given, pandas.DataFrame):
        return pandas_body(pandas, given, purpose)
    if isinstance(given, str | bytes):
        raise Unsendable("invalid_data", "give a frame, a dict or a list of dicts; `edgewatch import` takes files")
    if not isinstance(given, Iterable):
        raise Unsendable("invalid_data", f"give a frame, a series or a list of dicts, not {type(given).__name__}")
    listed = [given] if isinstance(given, Mapping) else list(given)
    if pandas and listed and all(isinstance(row, pandas.Series | pandas.DataFrame) for row in listed):
        raise Unsendable("invalid_data", 'give several series or frames by name, as in {"a": first, "b": second}')
    if not all(isinstance(row, Mapping | list | tuple) for row in listed):
        remedy = "give a pandas series with an index of dates, or a frame with a `time` column"
        raise Unsendable("missing_column", f"this {type(given).__name__} has no dates; {remedy}")
    return json_body(listed) if listed else None


def column_choices(columns: Any) -> Mapping[str, Any]:
    """The option `columns`, which may be left out."""
    if columns is not None and not hasattr(columns, "items"):
        raise Unsendable("invalid_setting", '`columns` takes a dict, as in columns={"realised": "Ret"}')
    return {} if columns is None else dict(columns.items())


def all_have(rows: Any, name: str) -> bool:
    """Whether a frame, a dict or a list of dicts has a value under this name throughout."""
    if isinstance(rows, Mapping | list):
        listed = [rows] if isinstance(rows, Mapping) else rows
        return all(isinstance(row, Mapping) and plain(row.get(name)) not in (None, "") for row in listed)
    if (polars := sys.modules.get("polars")) and isinstance(rows, polars.DataFrame):
        return name in rows.columns and not rows[name].has_nulls()
    if (pandas := sys.modules.get("pandas")) and isinstance(rows, pandas.DataFrame):
        return name in rows.columns and not rows[name].hasnans
    return False


def json_body(document: object) -> bytes:
    return json.dumps(plain(document), allow_nan=False, separators=(",", ":")).encode()


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | decimal.Decimal):
        if math.isinf(value):
            raise Unsendable("invalid_number", "a value is infinite; send None where there is none")
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.Period):
        value = value.start_time
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
        if isinstance(value, numpy.datetime64):
            return None if numpy.isnat(value) else str(value)
        # The shortest digits of a float32, as a frame's CSV has them, so that both give the same row.
        return plain(float(str(value)) if isinstance(value, numpy.floating) else value.item())
    raise Unsendable("invalid_data", f"cannot send a {type(value).__name__}")


def polars_body(polars: Any, frame: Any) -> bytes | None:
    if frame.is_empty():
        return None
    if any(dtype.is_nested() or dtype == polars.Object for dtype in frame.dtypes):
        return json_body(frame.to_dicts())
    out = io.BytesIO()
    # No field takes these types, and polars cannot write them.
    frame.drop(polars.selectors.duration() | polars.selectors.binary()).fill_nan(None).write_csv(out)
    return out.getvalue()


def pandas_body(pandas: Any, frame: Any, purpose: Purpose) -> bytes | None:
    if frame.empty:
        return None
    if labels.has_level_of_fields(frame.columns) and frame.columns[0][1] == "" and frame.index.dtype.kind == "i":
        # `reset_index` has made the dates a column with no ticker.
        frame = frame.set_index(frame.columns[0])
    columns = labels.without_lone_ticker(frame.columns)
    frame = frame.copy(deep=False)
    frame.columns = [labels.flat(name) for name in columns]
    frame = labels.with_index_as_columns(pandas, frame, purpose)
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pandas.PeriodDtype):
            frame.isetitem(place, frame.iloc[:, place].dt.start_time)
    if "tags" in frame and any(isinstance(tags, Mapping) for tags in frame["tags"]):
        return json_body(frame.to_dict("records"))
    header = [list(frame.columns)]
    if labels.has_level_of_fields(columns) and frame.shape[1] == len(columns) + 1:
        # The program reads fields by ticker from the three lines that pandas would write.
        header = [["", *columns.get_level_values(level)] for level in (0, 1)] + [["time", *[""] * len(columns)]]
    head = io.StringIO()
    csv.writer(head, lineterminator="\n").writerows(header)
    body = arrow_csv(frame) if len(frame) >= ARROW_FROM_ROWS else None
    return head.getvalue().encode() + (body or frame.to_csv(index=False, header=False).encode())


def arrow_csv(frame: Any) -> bytes | None:
    """The rows, several times as fast as pandas writes them. None without pyarrow, or for a column of mixed types."""
    if importlib.util.find_spec("pyarrow") is None:
        return None
    import pyarrow
    import pyarrow.csv

    # Arrow takes no two columns of one name.
    numbered = frame.copy(deep=False)
    numbered.columns = [str(place) for place in range(frame.shape[1])]
    out = io.BytesIO()
    try:
        table = pyarrow.Table.from_pandas(numbered, preserve_index=False)
        pyarrow.csv.write_csv(table, out, pyarrow.csv.WriteOptions(include_header=False))
    except pyarrow.ArrowException:
        return None
    return out.getvalue()
