"""Prints a generated model as CSV: a daily signal with a Sharpe ratio near 2, until its edge ends in 2021."""

import random
from datetime import date, timedelta

FIRST, EDGE_ENDS, LAST = date(2015, 1, 1), date(2021, 1, 1), date(2024, 12, 31)

draw = random.Random(1)
print("time,forecast,realised")
for offset in range((LAST - FIRST).days + 1):
    day = FIRST + timedelta(days=offset)
    if day.weekday() < 5:
        forecast, skill = draw.gauss(0, 1), 0.16 if day < EDGE_ENDS else 0
        print(f"{day},{forecast:.3f},{0.01 * (skill * forecast + draw.gauss(0, 1)):.5f}")
