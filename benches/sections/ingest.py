"""Rows over HTTP, beside the same rows given straight to the same Postgres."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .. import inputs
from ..run import Run, seconds
from ..service import Load, Service, finish, serve
from ..table import Beside, Row

ROUNDS = 3
CONNECTIONS = 64
MODELS_A_CONNECTION = 16
MODELS = CONNECTIONS * MODELS_A_CONNECTION
FLOOR_TABLE = """CREATE TABLE floor (
    model text COLLATE "C", time timestamptz, symbol text COLLATE "C" DEFAULT '', forecast float8, realised float8,
    PRIMARY KEY (model, time, symbol))"""
# As in the HTTP load, each statement is for another model, and the days come in order.
NEXT_KEY = f"""\\set model :client_id * {MODELS_A_CONNECTION} + :n % {MODELS_A_CONNECTION}
\\set day :n / {MODELS_A_CONNECTION}
\\set n :n + 1
"""
KEY = "'{}' || :model::int, to_timestamp(:day::int * 86400.0)"


def single(run: Run) -> Iterator[Row]:
    with serve(run) as service:
        service.sql(FLOOR_TABLE)
        rounds = [single_round(run, service, f"r{number}-") for number in range(ROUNDS)]
    insert, post, update, fill = map(statistics.median, zip(*rounds, strict=True))
    yield Row(f"Single-row POSTs, {CONNECTIONS} connections", post, "rate", Beside("pgbench", insert), must=1, aim=2)
    yield Row("The same, filling in returns", fill, "rate", Beside("pgbench `UPDATE`", update), must=1, aim=2)


def single_round(run: Run, service: Service, prefix: str) -> list[float]:
    """Rates of the floor's inserts, posted forecasts, the floor's updates, and posted returns."""
    duration, warm_up = run.size(5, least=1), 30
    # Enough forecasts for 100,000 returns a second.
    days = 100 * duration
    new, waiting = f"{prefix}new", f"{prefix}waiting"
    service.sql("TRUNCATE floor")
    service.add_fleet(inputs.names(new, MODELS) + inputs.names(waiting, MODELS), warm_up, backtest_share=0)
    forecasts = inputs.fleet(inputs.names(waiting, MODELS), days, warm_up).drop("realised")
    service.store("/v1/observations", inputs.csv(forecasts), forecasts.height)
    service.sql(
        f"INSERT INTO floor (model, time, forecast) SELECT '{waiting}' || model, to_timestamp(day * 86400.0), 0.5 "
        f"FROM generate_series(0, {MODELS - 1}) model, generate_series(0, {days - 1}) day ORDER BY 1, 2",
        "VACUUM ANALYZE",
    )
    insert = f"INSERT INTO floor (model, time, forecast) VALUES ({KEY.format(new)}, 0.5);"
    update = f"UPDATE floor SET realised = 0.01 WHERE (model, time, symbol) = ({KEY.format(waiting)}, '');"
    steps: list[Callable[[], float]] = [
        lambda: service.pgbench(NEXT_KEY + insert, CONNECTIONS, duration),
        lambda: finish(service.post_rows(Load("forecasts", new, MODELS, warm_up, 5000, CONNECTIONS, duration))),
        lambda: service.pgbench(NEXT_KEY + update, CONNECTIONS, duration),
        lambda: finish(service.post_rows(Load("returns", waiting, MODELS, warm_up, days, CONNECTIONS, duration))),
    ]
    rates = []
    for step in steps:
        service.settle()
        rates.append(step())
    return rates


def bulk(run: Run) -> Iterator[Row]:
    models, days = run.size(200), 2500
    rows = models * days
    with serve(run) as service:
        service.sql(FLOOR_TABLE)
        rounds = [bulk_round(run, service, inputs.names(f"r{number}-", models), days) for number in range(ROUNDS)]
    upload, copy, fill, update = (rows / statistics.median(times) for times in zip(*rounds, strict=True))
    yield Row(f"An upload of {rows:,} rows", upload, "rate", Beside("`COPY`", copy), must=1, aim=2)
    yield Row("The same, filling in returns", fill, "rate", Beside("`COPY` and `UPDATE`", update), must=0.7, aim=2)


def bulk_round(run: Run, service: Service, models: list[str], days: int) -> list[float]:
    """Seconds for the upload, its floor, the filling in, and its floor."""
    rows = inputs.fleet(models, days)
    forecasts = run.save("forecasts.csv", rows.drop("realised"))
    returns = run.save("returns.csv", rows.drop("forecast"))
    for model in models:
        service.call("PUT", f"/v1/models/{model}", {})
    steps: list[Callable[[], object]] = [
        partial(service.store, "/v1/observations", forecasts.read_bytes(), rows.height),
        partial(service.sql, copy_from(forecasts, "floor (model, time, forecast)")),
        partial(service.store, "/v1/observations", returns.read_bytes(), rows.height),
        partial(
            service.sql,
            'CREATE TEMP TABLE given (model text COLLATE "C", time timestamptz, realised float8)',
            copy_from(returns, "given"),
            "UPDATE floor f SET realised = g.realised FROM given g "
            "WHERE (f.model, f.time, f.symbol) = (g.model, g.time, '')",
        ),
    ]
    times = []
    for step in steps:
        service.settle()
        times.append(seconds(step))
    return times


def copy_from(path: Path, table: str) -> str:
    return f"\\copy {table} FROM '{path}' CSV HEADER"
