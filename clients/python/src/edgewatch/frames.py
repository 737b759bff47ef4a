"""Results as frames. Neither pandas nor polars is needed until one is asked for."""

import csv
import importlib
import importlib.util
import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from .errors import EdgewatchError

Library: TypeAlias = Literal["pandas", "polars"]
Columns: TypeAlias = Mapping[str, Sequence[Any]]


def library_of(data: object) -> Library | None:
    """Results come as the kind of frame that was given."""
    polars = sys.modules.get("polars")
    return "polars" if polars and isinstance(data, polars.DataFrame | polars.LazyFrame) else None


def shared_zone(tables: Iterable[object]) -> str | None:
    """The time zone of intraday frames, if they agree on one.

    Daily rows need none, since each counts on its written date. One would move the dates of a benchmark from elsewhere.
    """
    zones = {intraday_zone(table) for table in tables} - {None}
    return zones.pop() if len(zones) == 1 else None


def intraday_zone(table: Any) -> str | None:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if polars and isinstance(table, polars.DataFrame | polars.LazyFrame):
        zoned = table.lazy().select(polars.selectors.datetime(time_zone="*")).collect()
        for times in zoned.get_columns()[:1]:
            return str(times.dtype.time_zone) if times.dt.date().n_unique() < times.n_unique() else None
    if pandas and isinstance(table, pandas.Series | pandas.DataFrame):
        levels = [table.index.get_level_values(level) for level in range(table.index.nlevels)]
        columns = [column for _, column in table.items()] if table.ndim == 2 else []
        for times in [pandas.DatetimeIndex(it) for it in (*levels, *columns) if has_zone(it.dtype)][:1]:
            return zone_name(times.tz) if is_intraday(times) else None
    return None


def has_zone(dtype: Any) -> bool:
    """For pandas' own times, and those that it keeps in Arrow."""
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) is not None


def is_intraday(times: Any) -> bool:
    return bool(times.unique().tz_localize(None).normalize().has_duplicates)


def zone_name(zone: Any) -> str | None:
    """zoneinfo and pytz know their names. Of fixed offsets, India's has one, and whole hours, with the sign reversed."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    hours = offset.total_seconds() / 3600 if (offset := zone.utcoffset(None)) else 0.0
    return f"Etc/GMT{-int(hours):+}" if hours and hours.is_integer() else {5.5: "Asia/Kolkata"}.get(hours)


def frame(columns: Columns, index: Sequence[str], library: Library | None) -> Any:
    """A pandas frame has the `index` columns as its index. A column named `time` holds dates, or instants in UTC."""
    installed = [name for name in ("pandas", "polars") if importlib.util.find_spec(name)]
    if not installed:
        raise EdgewatchError("a frame takes pandas or polars; install one")
    module = importlib.import_module(library or installed[0])
    if module.__name__ == "pandas":
        table = module.DataFrame(columns)
        if "time" in columns:
            table["time"] = module.to_datetime(table["time"], format="ISO8601")
        return table.set_index(list(index))
    table = module.DataFrame(dict(columns), strict=False).fill_nan(None)
    if "time" not in columns:
        return table
    time = module.col("time").cast(module.String).str
    is_dated = all("T" not in text for text in columns["time"][:1])
    return table.with_columns(time.to_date() if is_dated else time.to_datetime(time_zone="UTC"))


def columns_of(records: Sequence[Mapping[str, Any]]) -> Columns:
    return {name: [record.get(name) for record in records] for name in (records[0] if records else ())}


def numbers(values: Sequence[Any]) -> list[float]:
    """An undefined value becomes NaN, so that a column with no defined value still holds numbers."""
    return [float("nan") if value in (None, "") else float(value) for value in values]


def columns_of_series(text: bytes) -> Columns:
    """The times and the metrics in what `edgewatch series` prints for one model."""
    header, *rows = csv.reader(io.StringIO(text.decode()))
    cells = zip(*rows, strict=True) if rows else [()] * len(header)
    return {
        name: list(column) if name == "time" else numbers(column)
        for name, column in zip(header, cells, strict=True)
        if name != "model"
    }
