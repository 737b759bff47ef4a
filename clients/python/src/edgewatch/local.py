"""Judging frames and files with no service. Each option is a flag of the command of the same name."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import frames
from .inputs import Data, Inputs
from .joining import check_no_logs_are_hidden, joined
from .labels import flat, model_id
from .results import Comparison, Fleet, Judgement, Portfolio, Rehearsal, fleet_line


class Run:
    """One command's documents, and the inputs that give their series and reports."""

    def __init__(self, command: str, data: Mapping[str, Data], options: Mapping[str, Any], *flags: str) -> None:
        self._inputs = Inputs(data, options)
        output = self._inputs.run(command, "--json", *flags)
        self.documents = output.documents()
        self.notes = output.notes
        self.library = next((frames.library_of(table) for table in data.values()), None)
        self._by_model = {document.get("model"): document for document in self.documents}

    def health(self, model: str) -> Mapping[str, Any]:
        return self._by_model[model]

    def series(self, model: str, metrics: Sequence[str]) -> frames.Columns:
        flags = [f"--model={model}", *(f"--metrics={key}" for key in metrics)]
        return frames.columns_of_series(self._inputs.run("series", *flags).printed)

    def model_report(self, model: str) -> str:
        return self._inputs.report("check", f"--model={model}")

    def fleet_report(self) -> str:
        return self._inputs.report("check")

    def portfolio_report(self) -> str:
        return self._inputs.report("portfolio")


def name_of(data: Any) -> str:
    """The id of a frame's model, if no column holds one: the name of a series, or of a frame's only column."""
    if isinstance(data, str | os.PathLike):
        return str(data)
    names = (
        list(data.columns)
        if hasattr(type(data), "columns") and hasattr(data, "shape")
        else [getattr(data, "name", None)]
    )
    return flat(names[0]) if len(names) == 1 and isinstance(names[0], str | tuple) and names[0] else "model"


def named(data: Data, options: Mapping[str, Any]) -> dict[str, Data]:
    if options.get("units") is None:
        check_no_logs_are_hidden(data)
    table = joined(data)
    return {name_of(table): table}


def check(data: Data, *, model: str | None = None, by: str | None = None, **options: Any) -> Any:
    """Judges a pandas or polars frame, a pandas series or a file, as `edgewatch check` does.

    It gives a `Judgement`, or a `Fleet` of them if the data holds several models. `model` names the model, or picks
    one from a fleet. Options include `live_from`, `summary`, `columns`, `prices`, `policy` and every setting.
    """
    chosen = {"model": None if model is None else model_id(model), "by": by}
    flags = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    run = Run("check", named(data, options), options, *flags)
    if len(run.documents) == 1:
        return Judgement(run, run.documents[0]["model"])
    return Fleet(run, [fleet_line(it["model"], it, headline(it["metrics"])) for it in run.documents])


def headline(metrics: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    backtest, live, decay = (metrics.get(scope, {}) for scope in ("backtest", "live", "decay"))
    sharpes = {"backtest_sharpe": backtest.get("sharpe"), "live_sharpe": live.get("sharpe")}
    return {**decay, **sharpes, "drawdown": live.get("drawdown")}


def compare(*data: Data | Sequence[Data] | Mapping[str, Data], **options: Any) -> Comparison:
    """Compares the models of a frame or of files, or of a dict of frames by name, on their common periods."""
    if len(data) == 1 and isinstance(data[0], list | tuple) and not any(isinstance(it, Mapping) for it in data[0]):
        data = tuple(data[0])
    tables: Any = {name_of(table): table for table in data}
    if len(data) == 1 and isinstance(data[0], Mapping):
        tables = data[0]
    elif len(tables) < len(data):
        tables = {f"model-{place}": table for place, table in enumerate(data, 1)}
    run = Run("compare", tables, options)
    return Comparison(run, run.documents[0])


def portfolio(data: Data, **options: Any) -> Portfolio:
    """Takes the models as one. Its own options are `weights`, `max_weight` and `include_retired`."""
    run = Run("portfolio", named(data, options), options)
    return Portfolio(run, run.documents[0])


def rehearse(data: Data, **options: Any) -> Rehearsal:
    """Tries a `policy` on resamples of each model's backtest. Its own options are `runs`, `years` and `seed`."""
    run = Run("rehearse", named(data, options), options)
    return Rehearsal(run, run.documents)
