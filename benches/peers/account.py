"""The return, drawdown and Sharpe ratio of a grid of crossovers, against vectorbt's portfolio on the same prices."""

import io
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import vectorbt

from timing import roofline
from workload import TIE_BAND, synthetic

FAST, SLOW = range(10, 51, 10), range(60, 201, 20)
YEAR = pd.Timedelta(days=365.25)


def closes_of(data: Path | None) -> "pd.Series[float]":
    if data is None:
        closes = synthetic()
        return pd.Series(closes, pd.date_range("2024", periods=len(closes), freq="min", name="time"), name="close")
    table = pd.read_csv(data)
    in_seconds = pd.api.types.is_numeric_dtype(table["time"])
    return table["close"].set_axis(pd.to_datetime(table["time"], unit="s" if in_seconds else None))


def theirs(closes: "pd.Series[float]", size: float) -> pd.DataFrame:
    """Long only and without a fee, since vectorbt charges each side on its own value."""
    means = {length: closes.rolling(length).mean() for length in (*FAST, *SLOW)}
    pairs, start = list(itertools.product(FAST, SLOW)), SLOW[-1] - 1
    long = pd.concat([means[fast] - means[slow] > TIE_BAND * closes for fast, slow in pairs], axis=1, keys=pairs)[
        start:
    ]
    portfolio = vectorbt.Portfolio.from_signals(closes[start:], long, ~long, size=size, size_type="percent")
    value, times = portfolio.value(), closes.index[start:]
    daily = value.groupby(pd.DatetimeIndex(times).date).last()
    returns = daily / daily.shift(fill_value=portfolio.init_cash.iloc[0]) - 1
    years = (times[-1] - times[0] + closes.index.to_series().diff().mode()[0]) / YEAR
    sharpe = returns.vbt.returns(freq="1D", year_freq=pd.Timedelta(days=len(daily) / years)).sharpe_ratio()
    return pd.DataFrame(
        {
            "return_pct": 100 * portfolio.total_return(),
            "equity_drawdown_pct": -100 * portfolio.max_drawdown(),
            "annual_sharpe": sharpe,
        }
    )


def run(binary: Path, data: Path | None) -> bool:
    closes, agrees = closes_of(data), True
    rule = " > ".join(f"sma({lengths[0]}..{lengths[-1]}:{lengths.step})" for lengths in (FAST, SLOW))
    with tempfile.TemporaryDirectory() as folder:
        closes.to_csv(path := Path(folder) / "closes.csv")
        for size, engine in itertools.product((1.0, 0.5), ("auto", "gpu")):
            flags = f"--side long --fee 0 --from warm --marked --size {size} --engine {engine} --format csv".split()
            ours = pd.read_csv(io.StringIO(roofline(binary, "backtest", "--data", path, "--long-when", rule, *flags)))
            for name, expected in theirs(closes, size).items():
                worst = np.abs(ours[name].to_numpy() - expected.to_numpy()).max()
                print(f"size {size} on {engine}: {name} of {len(ours)} combos is within {worst:.1e} of vectorbt's")
                agrees &= bool(worst <= 1e-6)
    return agrees
