import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import bars, command
from pandas.testing import assert_frame_equal

import roofline
import roofline._matrices

PARAMS = {"fast": range(2, 6), "slow": [4, 9, 30]}
RULES = {"long_when": "sma(fast=2..5) > sma(slow=4,9,30)", "short_when": "sma(fast) < sma(slow)"}


def crossovers(data, fast, slow):
    close = data["Close"]
    gaps = (close.rolling(a).mean() - close.rolling(b).mean() for a, b in zip(fast, slow, strict=True))
    return np.sign(np.column_stack(list(gaps)))


def figures(result):
    return result.combos.loc[:, "trades":]


def test_a_function_gives_the_results_of_the_rule_on_every_symbol_and_shuffle(prices, engine, monkeypatch):
    monkeypatch.setattr(roofline._matrices, "BLOCK_VALUES", 4 * len(prices))
    flags = {"where": "fast < slow", "null": 5, "folds": 2, "stop_loss": [None, 0.2], "to": "2024-01-02T20:00"}
    for data in prices, {"A": prices, "B": bars(2500, 1)}:
        ours = roofline.backtest(data, signals=crossovers, params=PARAMS, engine=engine, **flags)
        theirs = roofline.backtest(data, **RULES, **flags)
        assert_frame_equal(ours.combos, theirs.combos)
        assert_frame_equal(ours.folds, theirs.folds)
        assert_frame_equal(ours.trades(-1), theirs.trades(-1))
        assert ours.luck.null_best == pytest.approx(theirs.luck.null_best) and "kept" not in repr(ours)


def test_a_function_is_called_in_batches_and_only_for_the_sets_that_are_kept(prices, monkeypatch):
    monkeypatch.setattr(roofline._matrices, "BLOCK_VALUES", 4 * len(prices))
    calls = []

    def noted(data, fast, slow):
        assert_frame_equal(data, prices.assign(Volume=7.0), check_freq=False, check_names=False, check_index_type=False)
        calls.append(list(zip(fast, slow, strict=True)))
        return crossovers(data, fast, slow)

    result = roofline.backtest(prices.assign(Volume=7, other=1), signals=noted, params=PARAMS, where="fast < slow")
    repr(result), result.trades(0)
    assert [len(call) for call in calls] == [4, 4, 2] and all(a < b for call in calls for a, b in call)


def test_a_function_gets_the_form_that_was_given(prices, tmp_path):
    prices.to_csv(tmp_path / "a.csv")
    for data, kind in [
        (prices.Close, pd.Series),
        (prices.Close.to_numpy(), np.ndarray),
        (tmp_path / "a.csv", pd.DataFrame),
    ]:
        seen = []
        roofline.backtest(data, signals=lambda given, seen=seen: seen.append(given) or np.ones(len(given)))
        assert isinstance(seen[0], kind)
    assert list(seen[0]) == ["open", "high", "low", "close"]


def test_a_faulty_function_is_named_and_its_own_error_is_unchanged(prices):
    def fails_on_shuffles(data):
        return np.ones(len(data)) if data.Close.iloc[5] == prices.Close.iloc[5] else {}["mine"]

    with pytest.raises(KeyError, match="mine"):
        roofline.backtest({"A": prices, "B": prices}, signals=fails_on_shuffles, null=2)
    for flags, message in [
        ({"signals": lambda data, n: np.ones(len(data)), "params": {"n": [1, 2]}}, "each set needs a column"),
        ({"signals": lambda data: np.full(len(data), 2)}, "a position is -1, 0 or 1"),
        ({"signals": crossovers, "params": {"fee": [1]}}, "another name"),
        ({"signals": crossovers, "params": {"a": range(1000), "b": range(1000)}}, "past the limit"),
        ({"signals": crossovers, "long_when": "close > 1"}, "take the place of"),
        ({"params": PARAMS}, "give it as signals"),
        ({"entries": np.full(len(prices), -1)}, "True or False"),
    ]:
        with pytest.raises(roofline.Error, match=message):
            roofline.backtest(prices, **flags)


@pytest.mark.parametrize("flags", [{}, {"side": "short"}, {"stop_loss": 0.1}])
def test_entries_and_exits_trade_as_a_loop_over_them_does(prices, engine, flags):
    random, close = np.random.default_rng(1), prices.Close.to_numpy()
    entries, exits = random.random((len(prices), 3)) < 0.1, random.random(len(prices)) < 0.05
    result = roofline.backtest(prices, entries=entries, exits=exits, engine=engine, **flags)
    for column in range(3):
        entry, expected = None, []
        for bar, (enters, leaves) in enumerate(zip(entries[:, column], exits, strict=True)):
            if entry is None:
                entry = bar if enters and not leaves else None
            elif (leaves and not enters) or ("stop_loss" in flags and close[bar] <= close[entry] * 0.999):
                expected.append((close[entry], close[bar]))
                entry = None
        trades = result.trades(column)
        assert list(zip(trades.entry_price, trades.exit_price, strict=True)) == expected
        assert set(trades.side) == {flags.get("side", "long")}


def test_levels_are_axes_and_text_stays_text(prices, tmp_path):
    labels = pd.MultiIndex.from_product([["=ema<", "sma"], [2, 3, 5]], names=["kind", "window"])
    sides = pd.DataFrame(crossovers(prices, [2, 3, 5] * 2, [9] * 3 + [30] * 3), prices.index, labels)
    result = roofline.backtest(prices, positions=sides, where="window > 2", folds=2, out=tmp_path)
    assert list(zip(result.combos.kind, result.combos.window, strict=True)) == [it for it in labels if it[1] > 2]
    assert set(result.folds.kind) <= {"=ema<", "sma"} and "=ema<" in repr(result)
    assert json.loads((tmp_path / "backtest.json").read_text())["combos"][0]["kind"] == "=ema<"
    assert "=ema&lt;" in (tmp_path / "grid.svg").read_text()
    assert command("report", tmp_path).returncode == 0 and "=ema&lt;" in (tmp_path / "report.html").read_text()
    alone = roofline.backtest(prices, positions=sides.xs(5, axis=1, level="window"))
    assert list(alone.combos.position) == ["=ema<", "sma"] and "sma" in repr(alone)
    assert_frame_equal(figures(alone), figures(result).iloc[[1, 3]].reset_index(drop=True))


@pytest.mark.parametrize("order", ["C", "F"])
def test_lines_are_read_in_place_and_a_later_change_is_noticed(prices, engine, order):
    lines = np.array([prices.Close.rolling(n).mean() for n in (3, 9, 20)]).T.copy(order)
    for rule in "close > {}", "sma(close - {}, 2) > 0":
        result = roofline.backtest(prices, long_when=rule.format("x"), lines={"x": lines}, engine=engine)
        assert_frame_equal(figures(result), figures(roofline.backtest(prices, long_when=rule.format("sma(3,9,20)"))))
    lines[100, 1] += 1
    with pytest.raises(roofline.InputError, match="x has changed since the search"):
        result.trades(0)


def test_polars_columns_that_are_not_used_do_no_harm(prices):
    table = pl.DataFrame({"close": prices.Close.to_numpy()})
    odd = table.with_columns(a=pl.lit(None), b=pl.lit(1, pl.Int128), c=pl.concat_list(pl.lit(1, pl.Int128)))
    assert_frame_equal(roofline.backtest(odd, lengths=9).combos, roofline.backtest(table, lengths=9).combos)


def test_a_job_that_was_stopped_resumes_unless_its_function_has_changed(prices, tmp_path):
    calls = []

    def run(function, stop_at=None, out=tmp_path):
        def counted(data, **params):
            calls.append(None)
            return {}["stop"] if len(calls) == stop_at else function(data, **params)

        calls.clear()
        return roofline.backtest(prices, signals=counted, params=PARAMS, null=70, out=out).luck.null_best.tolist()

    def opposite(data, **params):
        return -crossovers(data, **params)

    with pytest.raises(KeyError):
        run(crossovers, 70)
    assert run(opposite) == run(opposite, out=None)
    resumed = run(crossovers)
    assert len(calls) == 7 and not list(tmp_path.glob("unfinished-*"))
    assert resumed == run(crossovers, out=None)


def test_precision_gives_a_function_the_whole_table_with_its_times(prices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen, prices = [], prices.tz_localize("Asia/Tokyo").assign(Volume=7)

    def breakout(table):
        seen.append(table)
        return (table.iloc[:, 3] + table.iloc[:, 2]) / 2 > table.iloc[:, 1].shift()

    result = roofline.precision(breakout, prices)
    assert [table.High.dtype for table in seen] == [np.float64, np.float32, np.float64]
    assert seen[1].index.equals(prices.index) and result.fills > 100 and not list(tmp_path.iterdir())
    prices.to_parquet("a.parquet")
    assert roofline.precision(breakout, data="a.parquet").fills == result.fills
    assert list(seen[-1]) == ["open", "high", "low", "close", "volume"] and (seen[-1].index == prices.index).all()
    roofline.precision(lambda close: seen.append(close) or close > 0, close=prices)
    assert isinstance(seen[-1], np.ndarray)


def test_where_compares_text_as_text(prices):
    def run(where):
        def signals(data, kind, flip, limit):
            assert all(value is None or isinstance(value, int) for value in limit)
            return np.ones((len(data), len(kind)))

        params = {"kind": ["sma", "ema"], "flip": [True, False], "limit": [None, 5, 10]}
        return roofline.backtest(prices, signals=signals, params=params, where=where).combos

    kept = run("kind == 'ema' and flip != True and 10 == limit")
    assert kept[["kind", "flip", "limit"]].to_numpy().tolist() == [["ema", False, 10]]
    for where in "limit < 5", "flip == 1", "kind == wma":
        with pytest.raises(roofline.UsageError, match="is not a number, so it takes only == or !="):
            run(where)


def test_signals_that_would_be_lost_are_not_lost_silently(prices):
    with pytest.raises(roofline.UsageError, match="resample the data first"):
        roofline.backtest(prices, entries=prices.Close > 0, resample="5m")
    with pytest.warns(roofline.DataWarning, match="only 50 of 3000 rows"):
        roofline.backtest(prices, lines={"x": prices.Close.resample("h").last()}, long_when="close > x")


def test_a_report_names_the_kind_of_signals_and_not_their_rules():
    close, held = 100.0 + np.arange(50) % 7, np.arange(50) % 5 < 2
    assert "your own positions" in str(roofline.backtest(close, positions=held))
    for side in ("long", "short"):
        assert "your own entries and exits" in str(roofline.backtest(close, entries=held, exits=~held, side=side))
