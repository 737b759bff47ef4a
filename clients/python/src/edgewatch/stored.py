"""The same studies as in `local`, on the models that a service has stored."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from . import frames
from .encoding import json_body
from .errors import Unsendable
from .results import Comparison, Fleet, Judgement, Portfolio, Rehearsal, fleet_line
from .transport import Transport, checked_id, path_of

#: Seconds that a study may take, beyond the client's timeout.
STUDY_SECONDS = 120


def is_several(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)


def policy_text(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise Unsendable("invalid_policy", f"the policy's file cannot be read: {error}") from error


class Stored:
    """Fetches the parts of a result. They show the models as they are at the time."""

    library = None

    def __init__(self, transport: Transport, portfolio_query: Mapping[str, object] | None = None) -> None:
        self._transport, self._portfolio_query = transport, portfolio_query or {}
        self.notes: list[str] = []

    def study(self, path: str, query: Mapping[str, object], body: object = None) -> Any:
        method, sent = ("GET", None) if body is None else ("POST", json_body(body))
        return self._transport.call(method, path, query, sent, patience=STUDY_SECONDS)

    def health(self, model: str) -> Any:
        return self.study(f"{path_of(model)}/health", {"wait": True})

    def series(self, model: str, metrics: Sequence[str]) -> frames.Columns:
        reply = self.study(f"{path_of(model)}/series", {"metrics": ",".join(metrics)})
        # The reply spells each metric out in full, but its column goes by the name that was asked for.
        names = metrics if len(metrics) == len(reply["values"]) else reply["values"]
        return {"time": reply["times"], **dict(zip(names, map(frames.numbers, reply["values"].values()), strict=True))}

    def model_report(self, model: str) -> str:
        return self._transport.page(f"{path_of(model).removeprefix('/v1')}/report", {}, STUDY_SECONDS)

    def fleet_report(self) -> None:
        return None

    def portfolio_report(self) -> str:
        return self._transport.page("/portfolio/report", self._portfolio_query, STUDY_SECONDS)


class Studies:
    """The client's calls for people. They need a key that may read."""

    _transport: Transport

    @overload
    def check(self, model: str) -> Judgement: ...

    @overload
    def check(self, *, tag: str | None = None) -> Fleet: ...

    def check(self, model: str | None = None, *, tag: str | None = None) -> Judgement | Fleet:
        """One model's health with its series and report, or else the fleet's, or that of the models with `tag`."""
        if model is not None:
            return Judgement(Stored(self._transport), model)
        listed = self._transport.items("/v1/models", {"tag": tag})
        return Fleet(Stored(self._transport), [fleet_line(it["id"], it, it["headline"] or {}) for it in listed])

    def compare(self, *models: str | Sequence[str], scope: str | None = None) -> Comparison:
        """Compares models on their common periods, in the `scope` "live", "backtest" or "all"."""
        ids = ",".join(checked_id(it) for given in models for it in (given if is_several(given) else [given]))
        stored = Stored(self._transport)
        return Comparison(stored, stored.study("/v1/compare", {"models": ids, "scope": scope}))

    def portfolio(
        self, *, tag: str | None = None, max_weight: float | None = None, include_retired: bool = False
    ) -> Portfolio:
        """Takes the fleet as one, or the models with `tag`."""
        limit = None if max_weight is None else str(max_weight)
        query = {"tag": tag, "max_weight": limit, "include_retired": include_retired}
        stored = Stored(self._transport, query)
        return Portfolio(stored, stored.study("/v1/portfolio", query))

    def rehearse(self, model: str, *, policy: str | os.PathLike[str] | None = None, **plan: float) -> Rehearsal:
        """Tries a stored policy or a TOML file on resamples of the backtest. The plan is `runs`, `years` and `seed`."""
        is_file = policy is not None and (isinstance(policy, os.PathLike) or Path(policy).is_file())
        chosen = {"source": policy_text(policy)} if policy and is_file else {"policy": policy}
        stored = Stored(self._transport)
        return Rehearsal(stored, [stored.study(f"{path_of(model)}/rehearsal", {}, {**chosen, **plan})])
