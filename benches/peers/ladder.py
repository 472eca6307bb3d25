"""Times the peers, then has `roofline ladder` gate them and put them beside its engines."""

import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from rungs import Rung, cpu_rungs
from timing import medians, roofline, target
from workload import FEE, Workload, single_grid

CPU_TARGETS = {"TA-Lib": 15, "numba, running sums": 10}
PYTORCH_TARGET = 10
DUELS = 21


def torch_rungs(workload: Workload) -> list[Rung]:
    if importlib.util.find_spec("torch") is not None:
        import torch_rung

        if device := torch_rung.accelerator():
            return [torch_rung.rung(workload, device)]
    print("The PyTorch peer is left out: it needs PyTorch with CUDA or MPS.", file=sys.stderr)
    return []


def speeds_of(ladder: str) -> dict[str, float]:
    return {rung["name"]: rung["per_second"] for rung in json.loads(ladder)["rungs"]}


def duel(binary: Path, flags: list[str], rivals: list[Rung], combos: int) -> list[bool]:
    """Times cpu-sliding and its rivals in turn. A shared machine drifts too much to compare times a minute apart."""
    ratios: dict[str, list[float]] = {rival.name: [] for rival in rivals}
    with tempfile.TemporaryDirectory() as out:
        for _ in range(DUELS):
            # No backend of this name is built in, so the ladder times the CPU alone.
            arguments = "ladder", "--seconds", "1", "--format", "json", "--out", out, *flags
            ours = speeds_of(roofline(binary, *arguments, WGPU_BACKEND="noop"))["cpu-sliding"]
            for rival, (seconds, _) in zip(rivals, medians([rival.run for rival in rivals], 3), strict=True):
                ratios[rival.name].append(ours * seconds / combos)
    return [
        target(f"cpu-sliding over {name} ({min(found):.1f} to {max(found):.1f})", median(found), CPU_TARGETS[name])
        for name, found in ratios.items()
    ]


def run(binary: Path, out: Path, data: Path | None) -> bool:
    workload, flags = single_grid(data), ["--data", str(data)] if data else []
    with cpu_rungs(workload) as rungs:
        rungs += torch_rungs(workload)
        met = duel(binary, flags, [rung for rung in rungs if rung.name in CPU_TARGETS], len(workload.lengths))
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
    print(roofline(binary, "ladder", "--with", out / "peers.json", "--out", out, *flags))

    speeds = speeds_of((out / "ladder.json").read_text())
    for rung in rungs:
        if rung.fp32 and speeds["gpu"]:
            met.append(target(f"gpu over {rung.name}", speeds["gpu"] / speeds[rung.name], PYTORCH_TARGET))
    return all(met)
