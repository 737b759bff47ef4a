"""The default policy in the arena: fleets whose fate is known, beside an oracle and the usual rules.

The arena and the market data live beside the checkout. `pytest -s tests/test_arena.py` prints its tables.
"""

import importlib

import numpy as np
import pandas as pd
import pytest

from support import shared


@pytest.fixture
def arena(monkeypatch):
    monkeypatch.syspath_prepend(shared("arena"))
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return importlib.import_module("arena")


def real_market(days):
    """Unbroken stretches of real returns: half from the S&P 500 since 1954, half from 20 stocks and two indices."""
    index, nifty = (
        pd.read_csv(shared(f"data/{name}")).realised for name in ("spx_yesterday.csv", "nifty_momentum.csv")
    )
    stocks = [
        rows.close.pct_change().dropna() for _, rows in pd.read_csv(shared("data/stock_prices.csv")).groupby("symbol")
    ]
    others = [*stocks, nifty]

    def market(models, random):
        sources = [index if model % 4 < 2 else others[random.integers(len(others))] for model in range(models)]
        returns = np.array([np.resize(np.roll(source, -random.integers(len(source))), days) for source in sources])
        returns = np.where(returns == 0, 1e-6, returns).clip(-0.25, 0.25)
        variance = pd.DataFrame(returns.T**2).ewm(alpha=0.06).mean().shift().bfill()
        return returns, np.sqrt(variance.to_numpy().T)

    return market


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_target_is_missed_on_simulated_markets(arena, binary, seed):
    assert arena.judge(str(binary), arena.make_fleet(300, seed))


def test_no_target_is_missed_on_real_returns(arena, binary):
    assert arena.judge(str(binary), arena.make_fleet(300, 1, real_market(arena.DAYS)))
