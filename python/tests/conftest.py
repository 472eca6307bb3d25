import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
# For the processes that the tests start.
os.environ["PYTHONPATH"] = str(ROOT / "python")


def walk(bars, seed=42):
    return 30_000 * np.exp(0.0008 * np.cumsum(np.random.default_rng(seed).standard_normal(bars)))


def bars(count=3000, seed=42):
    close = walk(count, seed)
    opens = np.concatenate([close[:1], close[:-1]])
    columns = {"Open": opens, "High": np.maximum(opens, close), "Low": np.minimum(opens, close), "Close": close}
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=count, freq="min", name="Date"))


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "roofline", *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture
def prices():
    return bars()


@pytest.fixture(params=["cpu-per-bar", "cpu-collapsed", "cpu-fp32", "cpu-sliding", "gpu"])
def engine(request):
    if request.param == "gpu" and "ROOFLINE_SKIP_GPU_TESTS" in os.environ:
        pytest.skip("ROOFLINE_SKIP_GPU_TESTS is set")
    return request.param
