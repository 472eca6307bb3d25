import os
import signal
import threading

import pandas as pd
import pytest
from conftest import bars
from pandas.testing import assert_frame_equal

import roofline
from roofline._ray import placement

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
import ray

FRAMES = {f"S{seed}": bars(500 + 90 * seed, seed) for seed in range(7)}
FLAGS = {"long_when": "sma(fast=2..9) > sma(20, 30)", "fill": "next-open", "folds": 2, "null": 12}


def test_ray_is_not_started_unasked():
    with pytest.raises(roofline.UsageError, match="join one first"):
        roofline.backtest(FRAMES, ray=True)


def test_there_is_a_worker_for_each_gpu_or_else_for_each_node():
    assert placement([{"CPU": 16}, {"CPU": 16}]) == (2, {"num_cpus": 16})
    assert placement([{"CPU": 2}, {"CPU": 32, "GPU": 4}, {"CPU": 6, "GPU": 1}]) == (5, {"num_cpus": 6, "num_gpus": 1})


@pytest.fixture(scope="module")
def cluster():
    ray.init(
        address="local",
        num_cpus=2,
        num_gpus=0,
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        object_store_memory=100 << 20,
    )
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    yield
    ray.shutdown()


def assert_same(ours, theirs):
    for table in ("combos", "pooled", "folds", "symbols"):
        assert_frame_equal(getattr(ours, table), getattr(theirs, table), check_exact=True)
    assert list(ours.luck.null_best) == list(theirs.luck.null_best) and ours.skipped == theirs.skipped


@pytest.mark.usefixtures("cluster")
def test_a_cluster_gives_the_results_of_one_machine():
    with pytest.warns(roofline.DataWarning, match="TINY"):
        assert_same(*(roofline.backtest({**FRAMES, "TINY": bars(9)}, ray=on, **FLAGS) for on in (True, False)))
    family = {"x": pd.DataFrame({lag: FRAMES["S0"].Close.diff(lag) for lag in (2, 5)})}
    assert_same(
        *(roofline.backtest(FRAMES["S0"], long_when="x > 0", lines=family, null=5, ray=on) for on in (True, False))
    )


@pytest.mark.usefixtures("cluster")
def test_a_killed_worker_changes_nothing(tmp_path, monkeypatch):
    mark, work = tmp_path / "killed", roofline._ray._work

    def dies_once(*arguments):
        if not mark.exists():
            mark.write_text(str(os.getpid()))
            threading.Timer(0.005, os.kill, [os.getpid(), signal.SIGKILL]).start()
            while True:
                work(*arguments)
        return work(*arguments)

    monkeypatch.setattr(roofline._ray, "_work", dies_once)
    assert_same(roofline.backtest(FRAMES, ray=True, **FLAGS), roofline.backtest(FRAMES, **FLAGS))
    assert int(mark.read_text()) != os.getpid()
