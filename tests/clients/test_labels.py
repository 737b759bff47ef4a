"""What the names and the index of a pandas object are taken to mean."""

import math
import pickle

import empyrical
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import edgewatch

LIVE = "2020-01-01"
DAYS = pd.bdate_range("2018-01-01", "2021-12-31")
WIDE = pd.DataFrame(np.random.default_rng(3).normal(0.001, 0.01, (len(DAYS), 2)), DAYS, ["FX Carry", "S&P 500"])
IDS = ["FX-Carry", "S-P-500"]
OWN, MARKET = (WIDE[name].rename(None) for name in WIDE)
CURVES = 100 * (1 + WIDE).cumprod()
SHARPE = empyrical.sharpe_ratio(OWN[LIVE:])


@pytest.fixture(params=[0, math.inf], ids=["pyarrow", "plain"])
def either_writer(request, monkeypatch):
    monkeypatch.setattr("edgewatch.encoding.ARROW_FROM_ROWS", request.param)


def live(data, **options):
    return edgewatch.check(data, live_from=LIVE, **options).metrics["live"]


def assert_fleet(data, ids):
    sharpes = edgewatch.check(data, live_from=LIVE).to_frame().live_sharpe
    assert dict(sharpes) == approx(dict(zip(ids, empyrical.sharpe_ratio(WIDE[LIVE:]), strict=True)))


@pytest.mark.parametrize(
    "data",
    [
        WIDE.stack(),
        WIDE.unstack(),
        WIDE.stack().to_frame("ret"),
        WIDE.stack().rename("ret").rename_axis(["date", None]).reset_index(0),
        WIDE.set_axis(DAYS.strftime("%Y-%m-%d")).stack(),
        CURVES.stack().rename("equity"),
        dict(WIDE.items()),
        {name: WIDE[name].to_frame("ret") for name in WIDE},
        {name: WIDE[[name]] for name in WIDE},
        {name: WIDE[name].tz_localize(zone) for name, zone in zip(WIDE, ["Asia/Tokyo", "EST"], strict=True)},
    ],
)
def test_a_fleet_that_is_stacked_or_in_a_dict_is_still_a_fleet(data):
    assert_fleet(data, IDS)


def test_stacked_models_may_be_numbered_or_posted(watch):
    assert_fleet(WIDE.set_axis([7203, 9984], axis=1).stack(), ["7203", "9984"])
    for name in IDS:
        watch.put_model(f"stacked-{name}", kind="pnl")
    watch.post_fleet(WIDE.add_prefix("stacked ").stack())
    assert watch.health("stacked-FX-Carry").metrics["live"]["sharpe"] == approx(empyrical.sharpe_ratio(OWN))


def test_a_stacked_level_holds_symbols_where_there_is_one_model(server, watch, model):
    assert live(WIDE.stack().to_frame("realised").assign(signal=1))["periods"] == len(OWN[LIVE:])
    assert live(WIDE.stack(), wide="symbols")["periods"] == len(OWN[LIVE:])
    watch.post(model, WIDE.head(1).stack())
    assert [row["symbol"] for row in server.call("GET", f"/v1/models/{model}/observations")["items"]] == list(WIDE)


@pytest.mark.parametrize("name", [None, "mine"])
def test_a_running_total_is_refused_with_advice_that_works(name):
    total = ((1 + OWN / 10).cumprod() - 1).rename(name)
    with pytest.raises(edgewatch.Refused, match='columns={"cumulative": "return"}'):
        live(total)
    assert live(total, columns={"cumulative": "return"})["sharpe"] == approx(SHARPE, rel=0.02)


def test_a_posted_series_is_the_column_that_its_name_says(watch, model):
    assert watch.post(model, np.sign(OWN).rename("signal")).stored == len(OWN)
    watch.post(model, OWN, columns={"realised": "realised"})
    assert watch.health(model).metrics["live"]["hit_rate"] == 1
    watch.put_model(f"{model}-total", kind="pnl")
    with pytest.raises(edgewatch.Refused, match="running total"):
        watch.put_backtest(f"{model}-total", (OWN / 10).cumsum())


@pytest.mark.parametrize(
    "series",
    [
        *(OWN.rename(name) for name in ["signal", "alpha", "benchmark", "Close", "time", "top 10%", (10, 20)]),
        *(OWN.rename(name) for name in ["net_5_bps", "net of 5 bps"]),
        *(CURVES["FX Carry"].rename(name) for name in ["equity", "nav", "Close", "benchmark", ("Close", "SPY")]),
        (100 * OWN).rename("alpha (%)"),
        (10_000 * OWN).rename("alpha_bps"),
    ],
    ids=lambda series: str(series.name),
)
def test_a_series_is_a_strategys_own_whatever_its_name(series):
    assert live(series)["volatility"] == approx(empyrical.annual_volatility(OWN[LIVE:]))


@pytest.mark.parametrize(
    "market", [*map(MARKET.rename, ["Close", "signal"]), *map(CURVES["S&P 500"].rename, ["Close", None])]
)
def test_a_benchmark_or_a_simulation_may_have_any_name(market):
    assert live(OWN, benchmark=market)["beta"] == approx(np.polyfit(MARKET[LIVE:], OWN[LIVE:], 1)[0])
    assert live(OWN, simulated=market) == approx(live(OWN, simulated=MARKET))


def test_a_series_beside_prices_may_hold_forecasts():
    assert live(pd.Series(1, DAYS, name="signal"), prices=CURVES["FX Carry"].rename(None))["sharpe"] == approx(SHARPE)


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        ([("ret", "a"), ("ret", "b")], ["a", "b"]),
        ([("ret", 2019), ("ret", 2020)], ["2019", "2020"]),
        ([(10, 20), (20, 50)], ["10_20", "20_50"]),
        ([(10, 0.5), (200, 0.25)], ["10_0.5", "200_0.25"]),
        ([("fx", "a", 1), ("rates", "b", 2)], ["fx_a_1", "rates_b_2"]),
    ],
)
def test_columns_with_levels_name_their_models(names, ids, either_writer):
    assert_fleet(WIDE.set_axis(pd.MultiIndex.from_tuples(names), axis=1), ids)


def test_yfinances_frames_are_curves_or_prices(either_writer):
    closes = CURVES.set_axis(["SPY", "BRK-B"], axis=1).rename_axis("Date")
    bars = pd.concat({"Close": closes, "High": closes * 1.01, "Low": closes * 0.99}, axis=1, names=["Price", "Ticker"])
    forecasts = pd.DataFrame({"forecast": 1, "symbol": "SPY"}, DAYS)
    for frame in (bars, bars.swaplevel(axis=1), bars.reset_index(), bars[["Close"]]):
        assert_fleet(frame, ["SPY", "BRK-B"])
        assert live(forecasts, prices=frame)["sharpe"] == approx(SHARPE)
    one = bars.loc[:, (slice(None), "SPY")]
    assert live(one)["sharpe"] == approx(SHARPE)
    assert live(forecasts.drop(columns="symbol"), prices=one)["sharpe"] == approx(SHARPE)


def test_two_columns_of_one_name_are_refused(either_writer):
    with pytest.raises(edgewatch.Refused, match="one name"):
        edgewatch.check(WIDE.set_axis(["a", "a"], axis=1))


def test_an_index_of_text_yields_to_a_column_of_dates():
    rows = pd.DataFrame({"date": DAYS, "ret": OWN.to_numpy()}, [f"r{row}" for row in range(len(DAYS))])
    assert live(rows)["sharpe"] == approx(SHARPE)
    assert list(rows) == ["date", "ret"]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "+09:00", "+05:30"])
def test_intraday_rows_are_split_at_their_own_midnight(zone):
    hours = pd.date_range("2023-03-01", periods=len(OWN), freq="h", tz=zone)
    returns = (OWN / 5).set_axis(hours)
    rows = returns.rename("ret").rename_axis("time").reset_index()
    # polars takes no offset of half an hour.
    in_polars = [] if zone == "+05:30" else [pl.from_pandas(rows)]
    for data in (returns, rows, rows.convert_dtypes(dtype_backend="pyarrow"), *in_polars):
        judgement = edgewatch.check(data, live_from="2023-03-10")
        assert judgement.metrics["backtest"]["periods"] == 9 * 24
    assert list(edgewatch.check(returns).series("live.drawdown").index) == list(hours)
    in_utc = edgewatch.check(returns, live_from="2023-03-10", timezone="UTC")
    assert in_utc.metrics["backtest"]["periods"] == sum(hours < pd.Timestamp("2023-03-10", tz="UTC"))


def test_daily_rows_of_different_zones_meet_on_their_written_dates():
    abroad = live(OWN.tz_localize("America/New_York"), benchmark=MARKET.tz_localize("Asia/Tokyo"))
    assert abroad["beta"] == approx(live(OWN, benchmark=MARKET)["beta"])


def test_a_model_goes_by_its_columns_name_too():
    assert live(WIDE, model="FX Carry")["sharpe"] == approx(SHARPE)
    assert edgewatch.check(WIDE)["S&P 500"].model == "S-P-500"
    portfolio = edgewatch.portfolio(dict(WIDE.items()), weights={"FX Carry": 0.3, "S&P 500": 0.7})
    assert dict(portfolio.to_frame().weight) == approx({"FX-Carry": 0.3, "S-P-500": 0.7})
    assert sorted(edgewatch.compare([WIDE[name] for name in WIDE], models=WIDE.columns).to_frame().index) == IDS


def test_a_summary_may_be_a_series():
    summary = pd.Series({"sharpe": 1.2, "periods": 500})
    assert edgewatch.check(OWN, summary=summary).metrics["backtest"]["periods"] == 500


def test_a_refusal_of_the_package_can_cross_processes():
    with pytest.raises(edgewatch.Refused) as refusal:
        edgewatch.check(None)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_level_of_phases_divides_one_model():
    judged = edgewatch.check(pd.concat({"backtest": OWN[:"2019"], "live": OWN[LIVE:]}))
    assert judged.metrics["live"]["sharpe"] == approx(SHARPE)


def test_with_a_balance_the_data_are_one_accounts_trades():
    assert live((100 * OWN).rename("P&L"), balance=10_000)["net_profit"] == approx(100 * OWN[LIVE:].sum())
    by_ticker = pd.concat({name: (100 * WIDE[name]).to_frame("profit") for name in WIDE})
    assert live(by_ticker, balance=10_000)["net_profit"] == approx(100 * WIDE[LIVE:].sum().sum())


def test_a_curve_may_end_at_zero():
    assert live(CURVES["FX Carry"].rename("equity").mask(DAYS == DAYS[-1], 0))["max_drawdown"] == 1


def test_a_column_of_months_does_not_displace_written_dates():
    frame = pd.DataFrame({"return": OWN.to_numpy(), "month": DAYS.month}, DAYS.strftime("%b %d, %Y"))
    assert live(frame)["sharpe"] == approx(SHARPE)


def test_a_dict_may_hold_polars_frames_with_columns_that_no_field_takes():
    held = pl.duration(hours=3)
    frames = {name: pl.DataFrame({"time": DAYS, "ret": WIDE[name].to_numpy()}).with_columns(held=held) for name in WIDE}
    sharpes = edgewatch.check(frames, live_from=LIVE).to_frame()["live_sharpe"]
    assert list(sharpes) == approx(list(empyrical.sharpe_ratio(WIDE[LIVE:])))


def test_a_dict_is_refused_where_joining_it_would_lose_a_model_or_a_unit():
    with pytest.raises(edgewatch.Refused, match="same names"):
        edgewatch.check({"a": OWN.to_frame("ret"), "b": MARKET.to_frame("returns")})
    logs = {name: np.log1p(WIDE[name]).rename("log_return") for name in WIDE}
    with pytest.raises(edgewatch.Refused, match='units="log"'):
        edgewatch.check(logs)
    assert live(logs, units="log", model="FX Carry")["sharpe"] == approx(SHARPE)


def test_a_signal_may_be_true_or_false(either_writer):
    is_long = OWN > 0
    sharpe = empyrical.sharpe_ratio((MARKET * is_long)[LIVE:])
    assert live(pd.DataFrame({"signal": is_long, "ret": MARKET}))["sharpe"] == approx(sharpe)


def test_a_switch_may_be_numpys():
    for switch in (np.True_, np.False_):
        weights = edgewatch.portfolio(WIDE, include_retired=switch).weights
        assert weights == edgewatch.portfolio(WIDE, include_retired=bool(switch)).weights


def test_calls_on_stored_models_refuse_what_is_no_id_and_name_series_as_asked(watch, model, tmp_path):
    for call in (lambda: watch.check(OWN), lambda: watch.compare(1, 2), lambda: watch.check(["a", "b"])):
        with pytest.raises(edgewatch.Refused, match="id as text"):
            call()
    with pytest.raises(edgewatch.Refused, match="cannot be read"):
        watch.rehearse(model, policy=tmp_path / "missing.toml")
    watch.post(model, OWN.to_frame("realised").assign(signal=1))
    assert list(watch.check(model).series("sharpe")) == list(edgewatch.check(OWN).series("sharpe")) == ["sharpe"]
