"""What a pandas object's labels mean, as names that the program reads in a file's header."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

LONGEST_ID = 64

# The program has the full lists of names. These are enough to tell what a series or an index stands for.
TIMES = re.compile(r"(open|close|exit|start|trade|trading)?(date|time|datetime|timestamp)s?(utc)?|ts|dt|ds|day|month")
DATE_PARTS = re.compile("day|month")
FORECASTS = re.compile(r"(forecast|prediction|signal|position)s?|predicted|y?pred|yhat")
MODELS = re.compile(r"model(id|name)?")
OUTCOMES = re.compile(r"(adj)?close|price|equity|nav|reali[sz]ed|actual|ret|returns?|pnl")
#: Found in the name of a curve or a price.
CURVE = re.compile(r"equity|nav|balance|value|liquidation|clos|price|last|settle")
#: Words that say how a strategy's results are written: in money, as logarithms or as a running total.
FORM = re.compile(r"\b(pnl|profit|log(ret|returns?)?|cum(ul|ulative)?(ret|returns?)?|realised)\b")
LOGARITHMS = re.compile(r"(?<![a-z])log(ret|returns?)?(?![a-z])", re.IGNORECASE)
# In `top 10%` and `net of 5 bps`, the unit is the number's and not the series'.
PERCENT = re.compile(r"(?<!\d)[%\uff05]|[(\[](in )?percent")
BASIS_POINTS = re.compile(r"[(\[]bps?[)\]]|(?<!\d) bps$")
WRITTEN_DATE = re.compile(r"(\d{4}-\d\d(-\d\d)?|\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|\d{8})([ T].*)?")


@dataclass(frozen=True)
class Purpose:
    """What a call takes a table for, which settles what its labels leave open."""

    #: The user's own word on what each column is.
    columns: Mapping[str, Any] = field(default_factory=dict)
    #: The column of a series with no name. `realised` would tell the program not to doubt that these are returns.
    unnamed: str = "return"
    #: Whether a series holds returns or a curve, whatever it is called.
    is_performance: bool = False
    #: Whether the table may hold several models.
    is_fleet: bool = False


def flat(name: Any) -> str:
    """The label of a column with several levels is a tuple. Joined by spaces, numbers would be read as one."""
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def is_any(pattern: re.Pattern[str], names: Any) -> bool:
    """As in the program, case, punctuation and a remark in brackets do not count."""
    return any(pattern.fullmatch(re.sub(r"[(\[].*|[\W_]", "", flat(name).lower())) for name in names)


def is_field(name: Any) -> bool:
    return is_any(OUTCOMES, [name]) or is_any(FORECASTS, [name])


def model_id(name: Any) -> str:
    """The id that the program gives to the model of a column with this name, as `FX-Carry` for `FX Carry`."""
    letters = "".join(it for it in unicodedata.normalize("NFKD", flat(name)) if not unicodedata.combining(it))
    return "-".join(re.findall(r"[A-Za-z0-9._-]+", letters)).lstrip("._-")[:LONGEST_ID] or flat(name)


def column_of_series(pandas: Any, series: Any, purpose: Purpose) -> str:
    chosen = [flat(name) for name in purpose.columns.values()]
    if series.name is None:
        # Programs may refer to such a series as `realised`.
        return "realised" if "realised" in chosen else purpose.unnamed
    parts = series.name if isinstance(series.name, tuple) else ()
    name = flat(next((part for part in parts if is_field(part) and flat(parts) not in chosen), series.name))
    words = re.sub(r"[_-]", " ", name.lower())
    if not purpose.is_performance or name in chosen or FORM.search(words):
        return name
    lowest = pandas.to_numeric(series, errors="coerce").astype(float).min()
    if lowest >= 0 and CURVE.search(words):
        return name
    if lowest > 0 and not (re.search(r"\bret\b|return", words) or PERCENT.search(words) or BASIS_POINTS.search(words)):
        # Under a name that it does not know, the program tells a curve from returns by the values.
        return "series"
    return "return (%)" if PERCENT.search(words) else "return (bps)" if BASIS_POINTS.search(words) else "return"


def with_index_as_columns(pandas: Any, frame: Any, purpose: Purpose) -> Any:
    """An index that only tells the rows apart is dropped. A level with no name is named by what it holds."""
    index, names = frame.index, list(frame.index.names)
    known = [*frame.columns, *purpose.columns, *(name for name in names if name is not None)]
    is_fleet = purpose.is_fleet and not is_any(FORECASTS, known) and not is_any(MODELS, known)
    labels = ["model", "symbol"] if is_fleet else ["symbol"]
    frame = frame.copy(deep=False)
    for level in [level for level, name in enumerate(names) if name is None]:
        values = index.get_level_values(level)
        if holds_times(values):
            names[level] = "time"
        elif pandas.api.types.is_integer_dtype(values):
            # Numbers name models only in one stacked column, whose rows nothing else tells apart.
            is_stacked = index.nlevels == 2 and frame.shape[1] == 1 and index.droplevel(level).has_duplicates
            names[level] = labels.pop(0) if is_fleet and is_stacked and values.has_duplicates else None
        elif index.nlevels > 1 and set(values.unique()) <= {"backtest", "live"}:
            names[level] = "phase"
        elif index.nlevels == 1 and (times := time_column(frame, purpose)) is None:
            names[level] = "time"
        elif labels and (index.nlevels > 1 or (values.has_duplicates and times.duplicated().any())):
            names[level] = labels.pop(0)
    for level, name in reversed(list(enumerate(names))):
        if name is not None and flat(name) not in frame.columns:
            values = index.get_level_values(level)
            if name == "model" and index.names[level] is None:
                values = values.map(ids_of(values.dropna().unique()))
            frame.insert(0, flat(name), values)
    return frame.reset_index(drop=True)


def ids_of(names: Any) -> dict[Any, str]:
    """Names that would share an id stay as they are, so that their models are never merged."""
    ids = {name: model_id(name) for name in names}
    return ids if len(set(ids.values())) == len(ids) else {name: flat(name) for name in ids}


def holds_times(values: Any) -> bool:
    if values.dtype == "category":
        values = values.categories
    if values.inferred_type == "string":
        return all(WRITTEN_DATE.fullmatch(text) for text in values.dropna()[:10])
    return values.inferred_type in ("datetime64", "datetime", "date", "period")


def time_column(frame: Any, purpose: Purpose) -> Any:
    """None if the frame seems to have no column of times."""
    # A `day` or a `month` of whole numbers is only a part of a date.
    whole = ((name, it) for name, it in frame.items() if not (it.dtype.kind in "iu" and is_any(DATE_PARTS, [name])))
    named = (it for name, it in whole if name == purpose.columns.get("time") or is_any(TIMES, [name]))
    typed = (it for _, it in frame.items() if it.dtype.kind == "M")
    return next(named, next(typed, None))


def without_lone_ticker(columns: Any) -> Any:
    """Columns such as ("Close", "SPY") and ("High", "SPY") are those of a plain table."""
    for level in (0, 1) if columns.nlevels == 2 else ():
        tickers, fields = columns.unique(level), columns.get_level_values(1 - level)
        if len(tickers) == 1 and not is_field(tickers[0]) and any(map(is_field, fields)):
            return fields
    return columns


def has_level_of_fields(columns: Any) -> bool:
    """As yfinance's columns have, whose other level is of tickers."""
    return bool(columns.nlevels == 2 and sum(is_any(OUTCOMES, columns.unique(level)) for level in (0, 1)) == 1)
