"""Stores a freqtrade backtest result as the backtest of a `pnl` model. It needs an admin key.

    python freqtrade_import.py MODEL user_data/backtest_results/backtest-result-DATE.zip [STRATEGY]

A day's return is the profit of the trades that closed on it, over the balance before them. Post live days the
same way, with a zero where none closed, or the two will not be comparable.
"""

import json
import sys
import zipfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from edgewatch import Client


def read_strategies(path: Path) -> dict[str, Any]:
    """Older releases of freqtrade write the JSON bare."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            # The others beside it have the same name with an ending, such as _config.json.
            text = archive.read(min((name for name in archive.namelist() if name.endswith(".json")), key=len))
    else:
        text = path.read_bytes()
    return dict(json.loads(text).get("strategy", {}))


def daily_returns(result: dict[str, Any]) -> Iterator[dict[str, object]]:
    profits, balance = dict(result["daily_profit"]), result["starting_balance"]
    # freqtrade lists only the days from the first closed trade to the last.
    first, last = (date.fromisoformat(result[key][:10]) for key in ("backtest_start", "backtest_end"))
    for offset in range((last - first).days + 1):
        day = first + timedelta(days=offset)
        profit = profits.get(day.isoformat(), 0.0)
        yield {"time": day, "realised": profit / balance}
        balance += profit


def main(model: str, path: str, strategy: str = "") -> None:
    strategies = read_strategies(Path(path))
    if not strategy and len(strategies) == 1:
        [strategy] = strategies
    if strategy not in strategies:
        sys.exit(f"name one of the file's strategies: {', '.join(strategies) or 'it has none'}")
    if not strategies[strategy].get("daily_profit"):
        sys.exit(f"{strategy} closed no trade")
    with Client() as watch:
        watch.put_model(model, kind="pnl", period="1d", units="fraction")
        receipt = watch.put_backtest(model, daily_returns(strategies[strategy]))
    print(f"{model} has a backtest of {receipt.stored + receipt.unchanged} days from {strategy}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
