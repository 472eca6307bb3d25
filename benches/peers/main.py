"""Benchmarks roofline against other programs, within one run. Exits with 1 if a target is missed."""

import argparse
from importlib import import_module
from pathlib import Path

import ladder

# Imported only when chosen, since `module` and `signals` need the native module, which the others can do without.
OTHERS = ["search", "frameworks", "expressions", "reading", "module", "signals", "cuda_pairs"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/peers/run", description=__doc__)
    parser.add_argument("benchmark", nargs="?", default="ladder", choices=["ladder", "account", *OTHERS])
    parser.add_argument("--bin", type=Path, required=True, help="the roofline program [default: a release build]")
    parser.add_argument("--out", type=Path, default=Path("plots/latest"), help="ladder: the folder for results")
    parser.add_argument("--data", type=Path, help="ladder, account: a CSV with time and close columns, oldest first")
    options = parser.parse_args()
    binary = options.bin.resolve()
    if options.benchmark == "ladder":
        return int(not ladder.run(binary, options.out, options.data))
    if options.benchmark == "account":
        return int(not import_module("account").run(binary, options.data))
    return int(not import_module(options.benchmark).run(binary))


if __name__ == "__main__":
    raise SystemExit(main())
