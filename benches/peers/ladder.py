"""Times the peers, then has `roofline ladder` gate them and put them beside its engines."""

import importlib.util
import json
import sys
from pathlib import Path

from rungs import Rung, cpu_rungs
from timing import medians, roofline, target
from workload import FEE, Workload, single_grid

TARGETS = [("cpu-sliding", "TA-Lib", 12), ("cpu-sliding", "numba, running sums", 6), ("gpu", "PyTorch", 10)]


def torch_rungs(workload: Workload) -> list[Rung]:
    if importlib.util.find_spec("torch") is not None:
        import torch_rung

        if device := torch_rung.accelerator():
            return [torch_rung.rung(workload, device)]
    print("The PyTorch peer is left out: it needs PyTorch with CUDA or MPS.", file=sys.stderr)
    return []


def run(binary: Path, out: Path, data: Path | None) -> bool:
    workload = single_grid(data)
    with cpu_rungs(workload) as rungs:
        rungs += torch_rungs(workload)
        measured = medians([rung.run for rung in rungs])
    peers = {
        "format": 1,
        "bars": len(workload.closes),
        "mean_close": workload.closes.mean(),
        "fee": FEE,
        "lengths": workload.lengths,
        "rungs": [
            {
                "name": rung.name,
                "threads": rung.threads,
                "fp32": rung.fp32,
                "seconds": seconds,
                "trades": [trades for trades, _ in results],
                "pnl_pct": [pnl for _, pnl in results],
            }
            for rung, (seconds, results) in zip(rungs, measured, strict=True)
        ],
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "peers.json").write_text(json.dumps(peers) + "\n")
    print(roofline(binary, "ladder", "--with", out / "peers.json", "--out", out, *(["--data", str(data)] if data else [])))

    speeds = {rung["name"]: rung["per_second"] for rung in json.loads((out / "ladder.json").read_text())["rungs"]}
    met = [
        target(f"{ours} over {name}", speeds[ours] / speed, least)
        for ours, peer, least in TARGETS
        for name, speed in speeds.items()
        if name.startswith(peer) and speeds[ours]
    ]
    return all(met)
