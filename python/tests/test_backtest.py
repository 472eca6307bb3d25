import datetime
import io

import numpy as np
import pandas as pd
import pytest
from conftest import bars, command
from pandas.testing import assert_frame_equal

import roofline

RULE = "sma(fast=3..9:3) > sma(slow=20,4000)"


def test_the_default_grid_has_the_published_fills():
    assert roofline.backtest().combos.trades.sum() == 479_016


def test_the_tables_and_files_are_those_of_the_command(prices, tmp_path):
    prices.to_csv(tmp_path / "p.csv")
    flags = "--long-when", RULE, "--stop-loss", "none,0.2", "--fill", "next-open", "--folds", 3
    ran = command("backtest", "--data", tmp_path / "p.csv", *flags, "--format", "csv", "--out", tmp_path / "theirs")
    result = roofline.backtest(prices, long_when=RULE, stop_loss=[None, 0.2], fill="next-open", folds=3)
    assert "<svg" in result._repr_html_() and "drawdown %" in repr(result) and "--" not in repr(result)
    assert_frame_equal(result.combos, pd.read_csv(io.StringIO(ran.stdout)), check_dtype=False)
    assert sorted(result.save(tmp_path / "ours")) == sorted(path.name for path in (tmp_path / "theirs").iterdir())
    for name in ("trades.csv", "folds.csv"):
        assert (tmp_path / "ours" / name).read_text() == (tmp_path / "theirs" / name).read_text()
    for table, name in ((result.trades(result.best), "trades.csv"), (result.folds, "folds.csv")):
        expected = pd.read_csv(tmp_path / "theirs" / name)
        assert list(table.columns) == list(expected.columns)
        numbers = expected.select_dtypes("number").columns
        assert_frame_equal(table[numbers], expected[numbers], check_dtype=False)
    assert command("report", tmp_path / "ours").returncode == 0


def test_any_combos_trades_and_equity_add_up_to_its_row(prices):
    prices = prices.tz_localize("Asia/Tokyo")
    result = roofline.backtest(prices, long_when=RULE, side="long", trailing_stop=[None, 0.1], marked=True)
    for row, combo in result.combos.dropna(subset="trades").iterrows():
        trades, equity = result.trades(row), result.equity(row)
        assert len(trades) == combo.trades and trades.pnl_pct.sum() == pytest.approx(combo.pnl_pct)
        assert (prices.Close[trades.entry_time].to_numpy() == trades.entry_price).all()
        assert equity.index.equals(prices.index[19:].as_unit("ns"))
        assert equity.equity_pct.iloc[-1] == pytest.approx(combo.return_pct)
        assert (equity.position != 0).mean() == pytest.approx(combo.exposure)
        account = 100 + equity.equity_pct
        assert 100 * (1 - account / account.cummax()).max() == pytest.approx(combo.equity_drawdown_pct)
    with pytest.raises(IndexError):
        result.trades(12)
    with pytest.raises(roofline.InputError, match="never warms up"):
        result.equity(-1)


@pytest.mark.parametrize(
    ("ours", "text"),
    [
        ({"lengths": range(6, 30, 7)}, {"lengths": "6,13,20,27"}),
        ({"lengths": np.array([6.0, 9.0])}, {"lengths": "6,9"}),
        ({"fee": np.float32(0.5), "delay": (0, np.int8(1)), "marked": False}, {"fee": "0.5", "delay": "0,1"}),
        ({"timeframes": ["1x", pd.Timedelta("5min")], "sort": None}, {"timeframes": "1x,5m"}),
        (
            {"from_": pd.Timestamp("2024-01-01 19:00+09:00"), "to": datetime.date(2024, 1, 1)},
            {"from_": "2024-01-01T10:00Z", "to": "2024-01-01"},
        ),
    ],
)
def test_pythons_values_mean_what_the_flags_text_does(prices, ours, text):
    assert_frame_equal(roofline.backtest(prices, **ours).combos, roofline.backtest(prices, **text).combos)


@pytest.mark.parametrize(
    ("flags", "error", "words"),
    [
        ({"stop_los": 1}, TypeError, "did you mean stop_loss"),
        ({"long_when": "smaa(5) > close"}, roofline.UsageError, "long_when.*did you mean sma"),
        ({"engine": "tpu"}, ValueError, "engine is one of.*cpu-sliding.*not 'tpu'"),
        ({"folds": -1}, roofline.KeywordError, "folds cannot be -1"),
        ({"null": 10**9}, roofline.UsageError, "null 1000000000 is outside the limit"),
        ({"bars": 5}, roofline.UsageError, "bars cannot be used with data"),
        ({"anchored": True}, roofline.UsageError, "folds"),
        ({"from_": "2030-01-01"}, roofline.InputError, "from_ is after every bar"),
        ({"lengths": []}, roofline.UsageError, "lengths is empty"),
        ({"lengths": {6: 1}}, TypeError, "not dict"),
        ({"threads": 0}, roofline.UsageError, "threads"),
        ({"engine": "gpu", "adapter": "no such card"}, roofline.DeviceError, "no adapter matches adapter"),
    ],
)
def test_errors_name_keywords(prices, flags, error, words):
    with pytest.raises(error, match=f"(?s){words}") as caught:
        roofline.backtest(prices, **flags)
    assert "--" not in str(caught.value) and isinstance(caught.value, roofline.Error)


def test_a_family_of_lines_is_an_axis_on_every_engine(prices, engine):
    family = pd.DataFrame({length: prices.Close.rolling(length).mean() for length in (5, 10, 20, 5000)})
    found = roofline.backtest(prices, long_when="mine > sma(30, 40)", lines={"mine": family}, engine=engine).combos
    expected = roofline.backtest(prices, long_when="sma(mine=5,10,20,5000) > sma(30, 40)").combos
    assert_frame_equal(found, expected, atol=1e-6)


def test_a_gap_in_one_line_of_a_family_is_false(prices, engine):
    family = pd.DataFrame({name: prices.Close.diff(lag) for name, lag in (("a", 3), ("b", 7))})
    family.iloc[100:900, 1] = np.nan
    found = roofline.backtest(prices, long_when="move < 1", lines={"move": family}, engine=engine).combos
    assert list(found.move) == ["a", "b"]
    for row, name in enumerate(family):
        alone = roofline.backtest(prices, long_when="move < 1", lines={"move": family[name]}).combos
        assert found.trades[row] == alone.trades[0] and found.pnl_pct[row] == pytest.approx(alone.pnl_pct[0], abs=1e-6)


def test_lines_follow_their_rows_when_those_are_sorted_or_dropped(prices):
    line = prices.Close.rolling(9).mean()
    expected = roofline.backtest(prices.drop(prices.index[50]), long_when="close > x", lines={"x": line}).combos
    prices.iloc[50, 3] = np.nan
    with pytest.warns(roofline.DataWarning, match="no price were dropped, 1 in all"):
        found = roofline.backtest(prices[::-1], long_when="close > x", lines={"x": line.to_numpy()[::-1]}).combos
    assert_frame_equal(found, expected)


def test_given_positions_are_booked_as_a_rules_are(prices, engine):
    slow = prices.Close.rolling(30).mean()
    sides = np.column_stack([np.sign(prices.Close.rolling(fast).mean() - slow) for fast in (3, 8)])
    flags = {"delay": 1, "stop_loss": 0.2}
    for positions, side in ((sides, "both"), (np.nan_to_num(sides).astype(np.int8) > 0, "long")):
        found = roofline.backtest(prices, positions=positions, engine=engine, **flags).combos
        expected = roofline.backtest(prices, long_when="sma(3, 8) > sma(30)", side=side, **flags).combos
        assert list(found.position) == [0, 1]
        assert_frame_equal(found.loc[:, "stop_loss":], expected.loc[:, "stop_loss":], atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"positions": np.ones((2, 3000))}, "has 2 values for 3000 rows"),
        ({"positions": np.full(3000, 0.5)}, "0.5 at bar 0"),
        ({"positions": np.r_[1, np.nan, np.ones(2998)]}, "NaN at bar 1"),
        ({"positions": np.ones(3000), "long_when": "close > 1"}, "take the place of long_when"),
        ({"lines": {"x": np.ones((3000, 2, 2))}}, r"shape \(3000, 2, 2\)"),
        ({"lines": {"x": ["a"] * 3000}}, "array of numbers"),
        ({"lines": {"x": np.full(3000, np.inf)}}, "write a gap as NaN"),
        ({"lines": {"x": pd.Series([1.0], ["a"])}}, "index of"),
        ({"lines": {"a b": np.ones(3000)}}, "could not name"),
        ({"lines": {"fee": np.ones((3000, 2))}, "long_when": "fee > 1"}, "already has a meaning"),
    ],
)
def test_lines_that_do_not_fit_are_refused(prices, flags, words):
    with pytest.raises(ValueError, match=words):
        roofline.backtest(prices, **flags)


def test_a_dict_a_long_table_and_a_wide_one_are_the_same_universe():
    frames = {"AAA": bars(900, 1), "BRK-B": bars(1200, 2)[300:]}
    flags = {"long_when": "sma(fast=3,5) > sma(20)", "fill": "next-open", "null": 4}
    result, wide = roofline.backtest(frames, **flags), pd.concat(frames, axis=1)
    for table in (pd.concat(frames, names=["ticker"]), wide, wide.swaplevel(axis=1)):
        found = roofline.backtest(table, symbol="all", **flags)
        assert_frame_equal(found.combos, result.combos)
        assert found.luck.p_value == result.luck.p_value
        with pytest.raises(roofline.InputError, match=r"AAA, BRK-B.*symbol all"):
            roofline.backtest(table, **flags)
    assert_frame_equal(result.equity(3), roofline.backtest(frames["BRK-B"].tz_localize("UTC"), **flags).equity(1))
    assert result.pooled.return_pct[0] == pytest.approx(result.luck.best)
    assert list(result.symbols.symbol) == list(frames)
    with pytest.warns(roofline.DataWarning, match="TINY was skipped"):
        assert list(roofline.backtest({**frames, "TINY": bars(5)}, **flags).skipped) == ["TINY"]


def test_families_pair_by_their_labels(prices):
    close = prices.Close
    fast = pd.DataFrame({f"f{length}": close.rolling(length).mean() for length in (12, 8, 5)})
    slow = fast[["f5", "f12", "f8"]].rolling(9).mean()
    combos = roofline.backtest(prices, lines={"a": fast, "b": slow}, long_when="a > b", where="a == b").combos
    assert list(combos.a) == list(combos.b) == ["f12", "f8", "f5"]


def test_values_are_never_matched_to_the_wrong_times(tmp_path):
    close = pd.Series([100, 110, 99, 120, 90.0], pd.date_range("2024", periods=5), name="Close")
    sides = pd.Series([np.nan, 1, 0, 0, 0], close.index)
    assert roofline.backtest(close[::-1], positions=sides, fee=0).combos.pnl_pct[0] == pytest.approx(-10)
    close[::-1].to_csv(tmp_path / "falling.csv")
    with pytest.raises(roofline.InputError, match="not in time order"):
        roofline.backtest(tmp_path / "falling.csv", positions=sides.to_numpy())
    with pytest.raises(roofline.InputError, match="has times"):
        roofline.backtest(tmp_path / "falling.csv", positions=sides)


def test_a_period_is_in_the_zone_of_the_data():
    close = pd.Series(np.arange(100.0, 200), pd.date_range("2020-05-01", periods=100, tz="Asia/Tokyo"))
    equity = roofline.backtest(close, long_when="close > 0", from_="2020-06-01", to="2020-06-30").equity(0)
    assert equity.index.equals(close["2020-06-01":"2020-06-30"].index.as_unit("ns"))


def test_columns_named_for_the_symbols_get_a_warning():
    closes = pd.DataFrame({"AA": [10, 11, 12.0], "BB": [20, 19, 18.0]}, pd.date_range("2024", periods=3))
    with pytest.warns(roofline.DataWarning, match="every column of position ran on every symbol"):
        roofline.backtest(closes, symbol="all", positions=closes > 11)


@pytest.mark.parametrize("flags", [{"delay": True}, {"marked": "no"}])
def test_a_switch_and_a_value_are_not_confused(flags):
    with pytest.raises(roofline.KeywordError):
        roofline.backtest(**flags)


@pytest.mark.parametrize("names", [("band_1_5", "band_15"), ("k", "K")])
def test_lines_with_nearly_one_name_stay_apart(prices, names):
    fast, slow = (prices.Close.rolling(length).mean() for length in (5, 20))
    expected = roofline.backtest(prices, long_when="sma(5) > sma(20)").combos.trades[0]
    for values in ((fast, slow), (fast.to_frame(), slow), (fast.to_frame(), slow.to_frame())):
        lines = dict(zip(names, values, strict=True))
        assert roofline.backtest(prices, lines=lines, long_when=" > ".join(names)).combos.trades[0] == expected


def test_a_line_named_low_does_not_fill_stops(prices):
    flags = {"stops": "intrabar", "stop_loss": 0.1}
    floor = prices.Close.shift().rolling(20).min()
    found = roofline.backtest(prices, lines={"low": floor}, long_when="close > low", **flags).combos
    assert_frame_equal(found, roofline.backtest(prices, lines={"x": floor}, long_when="close > x", **flags).combos)


def test_a_value_for_each_bar_is_no_axis(prices):
    distance = (prices.High - prices.Low) / prices.Close * 100 + 0.1
    for values in (distance, distance.to_numpy(), distance[50:]):
        with pytest.raises(roofline.UsageError, match="stop_loss has a value for each bar"):
            roofline.backtest(prices, stop_loss=values)


def test_save_leaves_a_file_of_your_own(prices, tmp_path):
    prices.to_csv(tmp_path / "trades.csv")
    before = (tmp_path / "trades.csv").read_text()
    with pytest.warns(roofline.DataWarning, match="trades-2.csv"):
        roofline.backtest(tmp_path / "trades.csv", lengths=9).save(tmp_path)
    assert (tmp_path / "trades.csv").read_text() == before


@pytest.mark.parametrize("form", ["lines", "positions"])
def test_signals_from_outside_are_significant_on_few_random_walks(form):
    def p_value(seed):
        close = bars(400, seed).Close
        rises = close.diff(3)
        given = {"lines": {"x": rises}, "long_when": "x < 0"} if form == "lines" else {"positions": -np.sign(rises)}
        return roofline.backtest(close, null=19, fee=0, **given).luck.p_value

    values = np.array([p_value(seed) for seed in range(100)])
    assert (values <= 0.05).sum() <= 13 and 30 <= (values <= 0.5).sum() <= 70


def test_every_warning_reaches_the_notes(prices):
    prices.iloc[50, 3] = np.nan
    with pytest.warns(roofline.DataWarning) as caught:
        result = roofline.backtest(prices, long_when="close > x", lines={"x": prices.Open}, fee=5)
    assert caught[0].filename == __file__ and str(caught[0].message) in result.notes
    assert any(note.startswith("fees exceed the gross") and note.endswith("check fee.") for note in result.notes)
