"""Runs the real binary on tables, and supplies markets: generated ones always, real ones where they are at hand."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import support


@pytest.fixture(scope="session")
def shared():
    return lambda name: pd.read_csv(support.shared(f"data/{name}"))


@pytest.fixture
def run(binary, tmp_path):
    """`run("check", rows, kind="rank", prices=bars)` gives the JSON that the command prints."""

    def text(name, value):
        if not isinstance(value, pd.DataFrame):
            return str(value)
        value.to_csv(tmp_path / f"{name}.csv", index=False)
        return str(tmp_path / f"{name}.csv")

    def run(command, rows, **flags):
        flags = [f"--{name.replace('_', '-')}={text(name, value)}" for name, value in flags.items()]
        arguments = [binary, command, text("rows", rows), "--json", *flags]
        done = subprocess.run(arguments, check=False, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        documents = [json.loads(line) for line in done.stdout.splitlines()]
        return documents[0] if len(documents) == 1 else documents

    return run


@pytest.fixture(scope="session", params=["generated", "real"])
def closes(request, shared):
    """Daily closes from 2013, a column for each stock and `SP500` for the market."""
    if request.param == "real":
        return shared("stock_prices.csv").pivot(index="time", columns="symbol", values="close")
    random = np.random.default_rng(1)
    days = pd.Index(pd.bdate_range("2013-01-02", "2018-02-20").strftime("%Y-%m-%d"), name="time")
    market = 0.008 * random.standard_t(5, len(days)) + 0.0004
    names = ["AAPL", *(f"S{number:02}" for number in range(11))]
    returns = {name: 1.2 * market + 0.01 * random.standard_t(5, len(days)) for name in names} | {"SP500": market}
    return (100 * (1 + pd.DataFrame(returns, days).rename_axis(columns="symbol")).cumprod()).round(2)


@pytest.fixture(scope="session", params=["generated", "real"])
def hourly_bars(request, shared):
    if request.param == "real":
        return shared("btc_hourly_prices.csv").head(3000)
    random = np.random.default_rng(2)
    walk = 100 * np.exp(np.cumsum(0.002 * random.standard_normal(1500 * 12))).reshape(-1, 12)
    hours = pd.date_range("2024-04-02", periods=len(walk), freq="h").strftime("%Y-%m-%dT%H:%M:%SZ")
    return pd.DataFrame({"time": hours, "high": walk.max(axis=1), "low": walk.min(axis=1), "close": walk[:, -1]})
