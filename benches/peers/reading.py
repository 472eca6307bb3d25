"""Reading five million rows: the whole `roofline backtest` process against `read_csv` and `to_datetime`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from timing import medians, roofline, target
from workload import synthetic

ROWS = 5_000_000


def with_pandas(path: Path, iso: bool) -> str:
    frame = pd.read_csv(path, usecols=["time", "close"])
    times = pd.to_datetime(frame["time"], format="ISO8601") if iso else pd.to_datetime(frame["time"], unit="s")
    return str(times.iloc[-1])


def run(binary: Path) -> bool:
    closes, epochs = synthetic(ROWS).round(2), 1_500_000_000 + 60 * np.arange(ROWS)
    dates = np.datetime_as_string(epochs.astype("datetime64[s]"), timezone="UTC")
    met = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "prices.csv"
        for iso, columns in [
            (True, ["close"]),
            (False, ["close"]),
            (False, ["open", "high", "low", "close", "volume"]),
        ]:
            pd.DataFrame({"time": dates if iso else epochs, **dict.fromkeys(columns, closes)}).to_csv(path, index=False)
            # One cheap combo, since there is no command that only reads.
            ours = partial(roofline, binary, "backtest", "--data", path, "--long-when", "sma(1) < sma(1)")
            (our_seconds, _), (pandas_seconds, _) = medians([ours, partial(with_pandas, path, iso)])
            form = f"{'ISO times' if iso else 'epochs'}, {1 + len(columns)} columns"
            met.append(target(f"{form}, {our_seconds:.2f} s, over pandas", pandas_seconds / our_seconds, 1))
    return all(met)
