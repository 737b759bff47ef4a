"""Time and memory at ten times each size. Linear growth is a ratio of ten."""

from collections.abc import Callable, Iterator

import polars as pl

from .. import inputs
from ..inputs import YEAR
from ..run import Run
from ..table import Beside, Row

ABOUT_LINEAR = 15


def scaling(run: Run) -> Iterator[Row]:
    cases: list[tuple[str, int, Callable[[int], pl.DataFrame], list[str]]] = [
        ("models", 300, lambda count: inputs.fleet(inputs.names("m", count), 4 * YEAR, backtest_share=0.5), []),
        ("periods", 100_000, inputs.minutes, []),
        ("symbols", 200, lambda count: inputs.ranks(count, 4 * YEAR), ["--kind", "rank"]),
        ("values of a tag", 500, tagged, ["--by", "tag"]),
    ]
    for what, full, make, flags in cases:
        few = run.size(full, least=10)
        small, large = (
            run.command("check", run.save("rows.csv", make(count)), "--json", *flags) for count in (few, 10 * few)
        )
        beside = Beside(f"{few:,}", small.seconds, "longer")
        yield Row(f"`check`, {10 * few:,} {what}", large.seconds, beside=beside, must=ABOUT_LINEAR, aim=10)
        beside = Beside(f"{few:,}", small.memory, "longer")
        yield Row("Its peak memory", large.memory, "bytes", beside, must=ABOUT_LINEAR, aim=10)


def tagged(values: int) -> pl.DataFrame:
    """Each value labels one year of one symbol."""
    return inputs.ranks(values, YEAR).with_columns(pl.col("symbol").alias("tag.group"))
