import sys
import time
import types

import numpy as np
import pandas as pd
import pytest
from conftest import command, walk

import roofline


def crossovers(close):
    sums = np.cumsum(np.asarray(close))
    mean = {n: np.r_[np.full(n, np.nan), (sums[n:] - sums[:-n]) / n] for n in (5, 9, 40)}
    return np.column_stack([np.sign(mean[fast] - mean[40]) for fast in (5, 9)])


def fills(sides):
    changes = np.argwhere(sides[41:] != sides[40:-1])
    return {(combo, bar + 41, sides[bar + 41, combo]) for bar, combo in changes}


def test_precision_counts_what_a_plain_comparison_does(tmp_path):
    close = walk(20_000)
    wide, narrow = crossovers(close), crossovers(close.astype(np.float32))
    ours, theirs = fills(wide), fills(narrow)
    result = roofline.precision(crossovers, close)
    assert (result.fills, result.moved, result.extra) == (len(ours), len(ours - theirs), len(theirs - ours))
    assert result.moved > 0
    assert set(zip(result.moved_fills.combo, result.moved_fills.bar, strict=True)) == {
        fill[:2] for fill in ours - theirs
    }
    pnl = [roofline.backtest(close, positions=sides).combos.pnl_pct for sides in (wide, narrow)]
    assert result.worst_pnl_bp == pytest.approx(100 * (pnl[0] - pnl[1]).abs().max())

    assert roofline.precision(wide, narrow, close=close).to_dict()["moved_fills"] == result.to_dict()["moved_fills"]
    bare = roofline.precision(wide, narrow)
    assert (bare.moved, bare.worst_pnl_bp) == (result.moved, None)
    np.savetxt(tmp_path / "a.txt", wide)
    pd.DataFrame(narrow).to_csv(tmp_path / "b.csv")
    ran = command("precision", "--positions", tmp_path / "a.txt", tmp_path / "b.csv", "--out", tmp_path)
    assert f"moves {result.moved:,} " in ran.stdout, ran.stderr
    with pytest.raises(roofline.GateError, match="max_moved_bp"):
        roofline.precision(crossovers, close, max_moved_bp=0)


def test_precision_gives_a_function_the_kind_of_closes_that_it_was_given(prices):
    seen = []
    result = roofline.precision(lambda close: seen.append(close) or close > close.shift(), prices.Close)
    assert [close.dtype for close in seen] == [np.float64, np.float32, np.float64] and seen[0].index.equals(
        prices.index
    )
    assert result.fills > 1000


@pytest.mark.parametrize(
    ("function", "close", "error", "words"),
    [
        (lambda close: 1 / 0, walk(99), ZeroDivisionError, "division"),
        (lambda close: close, walk(99), roofline.InputError, "a position is -1, 0 or 1"),
        (lambda close: close[1:] > 0, walk(99), roofline.InputError, "each of the 99 bars"),
        (lambda close: None, walk(99), roofline.InputError, "shape"),
        (np.sign, np.r_[walk(99), np.nan], roofline.InputError, "has a NaN"),
        (np.sign, None, TypeError, "its prices"),
    ],
)
def test_precision_refuses_what_it_cannot_compare(function, close, error, words):
    with pytest.raises(error, match=words):
        roofline.precision(function, close)


def test_fit_times_the_functions_at_every_size(tmp_path):
    calls = []

    def sleeper(name, fixed, each):
        return lambda batch: (calls.append((name, batch)), time.sleep(fixed + each * batch), np.arange(batch))[2]

    cpu, gpu, naive = sleeper("cpu", 0, 2e-3), sleeper("gpu", 8e-3, 2e-4), sleeper("naive", 0, 4e-3)
    result = roofline.fit(cpu=cpu, gpu=gpu, naive=naive, batches=[1, 4, 16], seconds=1)
    assert calls[:9] == [(name, batch) for batch in (1, 4, 16) for name in ("cpu", "gpu", "naive")]
    # A sleep is never short, however busy the machine is.
    table = result.table
    assert (
        (table.cpu_s >= 2e-3 * table.batch).all()
        and (table.gpu_s >= 8e-3).all()
        and (table.naive_s >= 4e-3 * table.batch).all()
    )
    assert all(figure.low <= figure.value <= figure.high for figure in (result.O, result.a, result.b))
    assert result.disagreement is None and result.decomposition["batch"] == 16 and result.verdict in repr(result)
    assert "speedup.svg" in result.save(tmp_path) and command("report", tmp_path).returncode == 0


def test_fit_says_when_the_functions_disagree_and_lets_their_errors_through():
    with pytest.warns(roofline.DataWarning, match="batch size of 4: 1 of 4 values differ, the first being 3 and 2"):
        result = roofline.fit(lambda n: (n, np.arange(n)), lambda n: (n, np.arange(n).clip(0, 2)), [1, 2, 4], seconds=0)
    assert result.disagreement in repr(result)
    with pytest.raises(KeyError):
        roofline.fit(int, {1: 1, 2: 2}.__getitem__, [1, 2, 4])
    with pytest.raises(roofline.UsageError, match="batches has 2 sizes"):
        roofline.fit(int, int, [1, 2])


def test_the_measuring_commands_save_what_report_reads(prices, tmp_path):
    flags = {"lengths": range(6, 30, 6), "seconds": 0.3, "out": tmp_path}
    sweep = roofline.sweep(prices, batch=range(1, 5), timeframes="1x", **flags)
    assert list(sweep.table.batch) == [1, 2, 3, 4] and sweep.a.value >= 0 and "search of 4 combos" in sweep.verdict
    assert "cpu-sliding" in set(roofline.ladder(prices, **flags).table.iloc[:, 0])
    assert "<svg" in roofline.roofs(prices, **flags)._repr_html_()
    assert command("report", tmp_path).returncode == 0
    assert all(f": {kind}</h2>" in (tmp_path / "report.html").read_text() for kind in ("sweep", "ladder", "roofs"))
    assert list(roofline.devices().columns) == ["adapter", "name", "backend", "kind", "driver", "pci", "chosen"]


def test_precision_allows_for_a_function_that_reuses_its_buffer():
    buffer = np.zeros(5, np.int8)

    def strategy(close):
        buffer[:] = [0, 1, 1, 0, 0] if close.dtype == np.float64 else [0, 0, 1, 0, 0]
        return buffer

    assert roofline.precision(strategy, np.arange(100.0, 105)).moved == 1


def test_precision_books_with_the_delay_and_the_stops():
    close = walk(20_000)
    sets = crossovers(close), crossovers(close.astype(np.float32))
    for flags in ({"delay": 3}, {"stop_loss": 0.05, "take_profit": 0.1}):
        pnl = [roofline.backtest(close, positions=sides, **flags).combos.pnl_pct for sides in sets]
        found = roofline.precision(crossovers, close, **flags)
        assert found.worst_pnl_bp == pytest.approx(100 * (pnl[0] - pnl[1]).abs().max())
    with pytest.raises(roofline.Error):
        roofline.precision(crossovers, close, side="long")


def test_precision_says_when_only_the_rounding_of_the_input_was_tested():
    close = pd.Series(walk(20_000))
    widening = roofline.precision(lambda close: close > close.rolling(9).mean(), close)
    assert widening.rounding_only and "only the rounding of the input" in widening.verdict
    assert "rounding" not in roofline.precision(crossovers, close).verdict


@pytest.mark.parametrize("framework", ["jax", "mlx", "cupy", "torch"])
def test_fit_waits_for_what_a_function_returns(framework, monkeypatch):
    def finish(*_):
        time.sleep(0.01)

    # Each stands in for its framework, whose work is done only once it is waited for.
    members = {
        "jax": {"block_until_ready": finish},
        "mlx": {},
        "cupy": {"device": types.SimpleNamespace(synchronize=finish), "get": lambda _: np.zeros(1)},
        "torch": {"device": types.SimpleNamespace(type="cuda")},
    }[framework]
    lazy = type("Array", (), {"__module__": framework, "__array__": lambda *_, **__: np.zeros(1), **members})
    for name in (framework, "mlx.core"):
        monkeypatch.setitem(
            sys.modules, name, types.SimpleNamespace(eval=finish, cuda=types.SimpleNamespace(synchronize=finish))
        )
    result = roofline.fit(lambda _: {"pnl": np.zeros(1)}, lambda _: {"pnl": lazy()}, [1, 2, 4], seconds=0)
    assert (result.table.gpu_s >= 0.01).all() and result.disagreement is None
