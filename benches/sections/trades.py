"""Trades over HTTP, beside the same trades given straight to the same Postgres."""

import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from .. import inputs
from ..loads import Load, Shape
from ..run import Run, median_seconds, seconds
from ..service import Service, serve
from ..table import Beside, Row
from .ingest import ROUNDS, copy_from
from .single import MOST_ROWS, SECONDS, rates

FLOOR_TABLE = """CREATE TABLE floor (
    model text COLLATE "C", id text COLLATE "C", time timestamptz, profit float8, fees float8,
    PRIMARY KEY (model, id)); CREATE INDEX ON floor (model, time)"""
FLOOR_INSERT = "INSERT INTO floor VALUES ('{}' || :model::int, :day::int, to_timestamp(:day::int * 86400.0), 5, 1);"

# Each load's accounts, and how many trades each of them closes in a day.
LOADS = {
    "Single trades, each on a new day, 1,024 one-year accounts": (1024, 1),
    "The same, a thousand a day, 200 accounts": (200, 1000),
    "One account takes every trade, ten thousand a day": (1, 10_000),
}


def generate(models: list[str], days: int, each_day: int) -> pl.DataFrame:
    trades = inputs.grid("model", models, inputs.weekdays(days).gather(np.arange(days).repeat(each_day)))
    return trades.select(
        "model",
        id=pl.int_range(trades.height),
        time=pl.col("time").cast(str) + "T10:00:00",
        profit=inputs.RANDOM.normal(1, 20, trades.height).round(2),
        fees=0.5,
    )


def upload(service: Service, trades: pl.DataFrame) -> None:
    service.store("/v1/import?balance=1000000", inputs.csv(trades), trades.height)


def trades(run: Run) -> Iterator[Row]:
    with serve(run) as service:
        service.sql(FLOOR_TABLE)
        for work, (accounts, each_day) in LOADS.items():
            prefixes = [f"of{accounts}-r{number}-" for number in range(ROUNDS)]
            rounds = [single_round(run, service, prefix, accounts, each_day) for prefix in prefixes]
            floor, posted = map(statistics.median, zip(*rounds, strict=True))
            yield Row(work, posted, "rate", Beside("pgbench", floor), must=1, aim=2)

        short, long = (one_post(service, f"years-{years}", years) for years in (1, 10))
        yield Row("One POST to a ten-year account", long, beside=Beside("a one-year one", short, "longer"), aim=1.5)

        many = generate(["many"], 2500, run.size(200))
        path = run.save("trades.csv", many)
        service.settle()
        copy = seconds(partial(service.sql, copy_from(path, "floor")))
        service.settle()
        stored = seconds(partial(upload, service, many))
        beside = Beside("`COPY`", many.height / copy)
        yield Row(f"An upload of {many.height:,} trades", many.height / stored, "rate", beside, aim=1)


def single_round(run: Run, service: Service, prefix: str, accounts: int, each_day: int) -> tuple[float, float]:
    """Rates of the floor's inserts, and of posted trades."""
    duration = run.size(SECONDS, least=1)
    days = np.arange(MOST_ROWS * duration // accounts) // each_day
    times = inputs.weekdays(days[-1] + 1, inputs.YEAR).gather(days)
    load = Load(Shape("trades", accounts), prefix, times, duration)
    service.sql("TRUNCATE floor")
    upload(service, generate(inputs.names(prefix, accounts), inputs.YEAR, 1))
    return rates(service, FLOOR_INSERT.format(prefix), load)


def one_post(service: Service, model: str, years: int) -> float:
    upload(service, generate([model], years * inputs.YEAR, 4))
    service.settle()
    days = iter(inputs.weekdays(200, years * inputs.YEAR).cast(str))
    path = f"/v1/models/{model}/trades"
    return median_seconds(lambda: service.call("POST", path, {"time": next(days), "profit": 1}), rounds=200)
