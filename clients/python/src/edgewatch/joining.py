"""A dict of series or of frames, as one frame."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import frames, labels
from .errors import Unsendable


def joined(data: Any) -> Any:
    """A dict of pandas series is a frame with those columns, and a dict of frames has a model in each."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if not (isinstance(data, Mapping) and data):
        return data
    if polars and all(isinstance(it, polars.DataFrame | polars.LazyFrame) for it in data.values()):
        check_columns_agree({name: it.lazy().collect_schema().names() for name, it in data.items()})
        ids = labels.ids_of(data)
        labelled = [it.lazy().with_columns(model=polars.lit(ids[name])) for name, it in data.items()]
        return fitting(lambda: polars.concat(labelled, how="diagonal_relaxed").collect(), polars.exceptions.PolarsError)
    if pandas and all(isinstance(it, pandas.Series) for it in data.values()):
        return fitting(lambda: side_by_side(pandas, data), TypeError, ValueError)
    if pandas and all(isinstance(it, pandas.DataFrame) for it in data.values()):
        if all(list(it.columns) == [name] for name, it in data.items()):
            return joined({name: it[name] for name, it in data.items()})
        check_columns_agree({name: list(it.columns) for name, it in data.items()})
        ids = labels.ids_of(data)
        labelled = [it.assign(model=ids[name]) for name, it in data.items()]
        return fitting(lambda: pandas.concat(labelled), TypeError, ValueError)
    return data


def fitting(join: Callable[[], Any], *misfits: type[Exception]) -> Any:
    try:
        return join()
    except misfits as error:
        raise Unsendable("invalid_data", f"the dict's values do not fit in one frame: {error}") from error


def side_by_side(pandas: Any, named: Mapping[Any, Any]) -> Any:
    """pandas would put series from several zones in UTC, which moves daily ones off their written dates."""
    zones = {str(getattr(it.index, "tz", None)) for it in named.values()}
    zoned = {name: it for name, it in named.items() if isinstance(it.index, pandas.DatetimeIndex) and it.index.tz}
    if len(zones) > 1 and not any(frames.is_intraday(it.index) for it in zoned.values()):
        named = {**named, **{name: it.tz_localize(None) for name, it in zoned.items()}}
    return pandas.DataFrame(dict(named))


def check_columns_agree(columns: Mapping[Any, list[Any]]) -> None:
    """Of two names for one field, only one would be read. A frame may lack columns that the others have."""
    widest = max(columns, key=lambda name: len(columns[name]))
    for name, own in columns.items():
        if strays := [labels.flat(column) for column in own if column not in columns[widest]]:
            cause = f"the frame `{labels.flat(name)}` has `{strays[0]}`, but `{labels.flat(widest)}` does not"
            raise Unsendable("ambiguous_column", f"{cause}; give their columns the same names")


def check_no_logs_are_hidden(data: Any) -> None:
    """A series in a dict goes by its key, so the program cannot see that its own name says `log`."""
    for key, series in data.items() if isinstance(data, Mapping) else ():
        if labels.LOGARITHMS.search(labels.flat(getattr(series, "name", ""))) and getattr(series, "ndim", 0) == 1:
            cause = f"the name of the series `{labels.flat(key)}` says that its returns are logarithms"
            raise Unsendable("units_needed", f'{cause}; give units="log"')
