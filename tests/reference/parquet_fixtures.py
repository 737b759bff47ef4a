"""Writes the same three made-up rows as pandas, polars and pyarrow each save them.

Run from the project's root: python tests/reference/parquet_fixtures.py
"""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = Path(__file__).parent.parent / "fixtures" / "parquet"
DATES = [date(2024, 1, 2), date(2024, 1, 3), date(2024, 1, 4)]
FORECASTS = [1, -1, 1]
RETURNS = [0.01, -0.02, None]
BANDS = ["low", None, "high"]

frame = pd.DataFrame(
    {"forecast": FORECASTS, "realised": RETURNS, "tag.band": pd.Categorical(BANDS)},
    index=pd.DatetimeIndex(DATES).as_unit("ns"),
)
frame.to_parquet(FOLDER / "pandas_index.parquet")
frame.rename_axis("time").tz_localize("Asia/Tokyo").to_parquet(FOLDER / "pandas_tokyo.parquet")

pl.DataFrame(
    {
        "time": DATES,
        "forecast": pl.Series(FORECASTS, dtype=pl.Int8),
        "realised": pl.Series(RETURNS, dtype=pl.Float32),
        "tags": [{"band": band} for band in BANDS],
        "features": [[1, 2], [], [3]],
    }
).write_parquet(FOLDER / "polars_nested.parquet", row_group_size=1)

decimals = [None if value is None else Decimal(str(value)) for value in RETURNS]
table = pa.table(
    {
        "time": pa.array(DATES).cast(pa.timestamp("us")),
        "forecast": FORECASTS,
        "realised": pa.array(decimals, pa.decimal128(20, 6)),
        "tag.band": BANDS,
    }
)
pq.write_table(table, FOLDER / "spark_style.parquet", use_deprecated_int96_timestamps=True, compression="gzip")
