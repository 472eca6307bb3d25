import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pandas as pd
import pytest
from conftest import bars
from pandas.testing import assert_frame_equal

import roofline
import roofline._ray
from roofline._placement import adapter_at, placement

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
import ray
from ray.cluster_utils import Cluster

FRAMES = {f"S{seed}": bars(500 + 90 * seed, seed) for seed in range(7)}
FLAGS = {"long_when": "sma(fast=2..9) > sma(20, 30)", "fill": "next-open", "folds": 2, "null": 12}


def test_ray_is_not_started_unasked():
    with pytest.raises(roofline.UsageError, match="join one first"):
        roofline.backtest(FRAMES, ray=True)


def seats(*nodes, engine="auto"):
    nodes = [{"NodeID": str(at), "Alive": node is not None, "Resources": node} for at, node in enumerate(nodes)]
    return [(int(seat.node), seat.cpus, seat.gpus) for seat in placement(nodes, engine)]


def test_every_node_is_used_once():
    assert seats({"CPU": 2}, {"CPU": 64}, None, {"CPU": 64}, {}) == [(0, 2, 0), (1, 64, 0), (3, 64, 0)]
    mixed = [{"CPU": 5, "GPU": 2}, *[{"CPU": 64}] * 8]
    assert seats(*mixed) == [(0, 2, 1), (0, 3, 1), *((node, 64, 0) for node in range(1, 9))]
    assert seats(*mixed, engine="gpu") == [(0, 2, 1), (0, 3, 1)]
    assert seats(*mixed, engine="cpu-sliding")[:2] == [(0, 5, 0), (1, 64, 0)]


def test_a_reserved_card_is_found_by_its_address():
    def card(number, pci, kind="hardware"):
        return {"adapter": number, "name": "card", "kind": kind, "pci": pci}

    software = card(2, float("nan"), "software")
    adapters = [card(0, "0000:af:00.0"), card(1, "0000:3b:00.0"), software]
    assert [adapter_at(address, adapters, 2) for address in ("00000000:3B:00.0", "0000:AF:00.0")] == [1, 0]
    assert adapter_at(None, adapters[1:], 1) == 1
    for address, found, message in [
        ("0000:01:00.0", adapters, "at 0000:01:00.0 has no Vulkan"),
        (None, [software], "has no Vulkan"),
        (None, adapters, "cannot be told"),
    ]:
        with pytest.raises(roofline.DeviceError, match=message):
            adapter_at(address, found, 2)


NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}


@pytest.fixture(scope="module")
def cluster():
    """Its head has no CPU, and its nodes join only once a job waits for them."""
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "num_gpus": 0, "include_dashboard": False, **NODE})
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    yield cluster
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture
def nodes(cluster):
    if not cluster.worker_nodes:
        for cpus in 1, 3:
            cluster.add_node(num_cpus=cpus, num_gpus=0, **NODE)


def test_an_empty_cluster_is_waited_for_and_each_node_gets_one_worker_of_its_size(cluster, tmp_path, monkeypatch):
    class Noted(roofline._ray._Worker):
        def __init__(self, settings, outline, threads):
            super().__init__(settings, outline, threads)
            (tmp_path / f"{threads}-{os.getpid()}").touch()
            while len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.05)

    monkeypatch.setattr(roofline._ray, "_Worker", Noted)
    with ThreadPoolExecutor() as threads:
        job = threads.submit(roofline.backtest, FRAMES, ray=True, **FLAGS)
        assert not wait([job], 1).done
        for cpus in 1, 3:
            cluster.add_node(num_cpus=cpus, num_gpus=0, **NODE)
        assert_same(job.result(), roofline.backtest(FRAMES, **FLAGS))
    assert sorted(file.name[0] for file in tmp_path.iterdir()) == ["1", "3"]


def assert_same(ours, theirs):
    for table in ("combos", "pooled", "folds", "symbols"):
        assert_frame_equal(getattr(ours, table), getattr(theirs, table), check_exact=True)
    assert list(ours.luck.null_best) == list(theirs.luck.null_best) and ours.skipped == theirs.skipped


@pytest.mark.usefixtures("nodes")
def test_a_cluster_gives_the_results_of_one_machine():
    with pytest.warns(roofline.DataWarning, match="TINY"):
        assert_same(*(roofline.backtest({**FRAMES, "TINY": bars(9)}, ray=on, **FLAGS) for on in (True, False)))
    family = {"x": pd.DataFrame({lag: FRAMES["S0"].Close.diff(lag) for lag in (2, 5)})}
    assert_same(
        *(roofline.backtest(FRAMES["S0"], long_when="x > 0", lines=family, null=5, ray=on) for on in (True, False))
    )


@pytest.mark.usefixtures("nodes")
def test_workers_read_files_and_call_a_function(tmp_path):
    for symbol, frame in FRAMES.items():
        frame.to_parquet(tmp_path / f"{symbol}.parquet")

    def momentum(data, lag):
        return pd.concat([data["close"].diff(each) > 0 for each in lag], axis=1)

    flags = {"signals": momentum, "params": {"lag": [2, 5]}, "null": 3}
    assert_same(*(roofline.backtest(tmp_path, ray=on, **flags) for on in (True, False)))


@pytest.mark.usefixtures("nodes")
@pytest.mark.parametrize("fault", ["killed", "stalled"])
def test_a_killed_or_stalled_worker_changes_nothing(tmp_path, monkeypatch, fault):
    class Faulty(roofline._ray._Worker):
        def run(self, bundle):
            with contextlib.suppress(FileExistsError):
                (tmp_path / "once").mkdir()
                os.kill(os.getpid(), signal.SIGKILL) if fault == "killed" else time.sleep(1000)
            return super().run(bundle)

    monkeypatch.setattr(roofline._ray, "_Worker", Faulty)
    assert_same(roofline.backtest(FRAMES, ray=True, **FLAGS), roofline.backtest(FRAMES, **FLAGS))
    assert (tmp_path / "once").exists()


def test_a_reserved_gpu_with_no_driver_is_a_clear_error(cluster):
    if "hardware" in set(roofline.devices()["kind"]):
        pytest.skip("this machine has a driver")
    node = cluster.add_node(num_cpus=1, num_gpus=1, **NODE)
    with pytest.raises(roofline.DeviceError, match="has no Vulkan driver"):
        roofline.backtest(FRAMES, ray=True, engine="gpu", **FLAGS)
    cluster.remove_node(node)
