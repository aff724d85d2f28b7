"""LightGBM, on its quickest number of threads, on the rows that `versus.rs` left in the folder BOOST_DATA."""

import os
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np

FEATURES = 28
PARAMS = {"objective": "binary", "num_leaves": 255, "verbosity": -1}


def seconds_a_round(data: lightgbm.Dataset, threads: int) -> float:
    booster = lightgbm.Booster({**PARAMS, "num_threads": threads}, data)
    booster.update()
    start = time.perf_counter()
    booster.update()
    booster.update()
    seconds = (time.perf_counter() - start) / 2
    print(f"# {threads} threads: {seconds:.3f} s a round", file=sys.stderr, flush=True)
    return seconds


def main() -> None:
    folder = Path(os.environ["BOOST_DATA"])
    x, y, test_x, test_y = (np.fromfile(folder / f"{name}.f32", "<f4") for name in ("x", "y", "test_x", "test_y"))

    start = time.perf_counter()
    data = lightgbm.Dataset(x.reshape(-1, FEATURES), y, params=PARAMS).construct()
    print(f"lightgbm.bin_28\t{len(y)}\t{(time.perf_counter() - start) * 1e6:.0f}\t0", flush=True)

    # On a shared machine, LightGBM can be quicker with a few cores to spare.
    cores = len(os.sched_getaffinity(0))
    threads = min({cores, max(cores - 2, 1), max(cores // 2, 1)}, key=lambda threads: seconds_a_round(data, threads))
    start = time.perf_counter()
    model = lightgbm.train({**PARAMS, "num_threads": threads}, data, num_boost_round=100)
    print(f"lightgbm.train_binary_28x255x100\t{len(y)}\t{(time.perf_counter() - start) * 1e6:.0f}\t0", flush=True)

    chances = np.asarray(model.predict(test_x.reshape(-1, FEATURES)))
    loss = -np.log(np.where(test_y > 0, chances, 1 - chances)).mean()
    print(f"# LightGBM {lightgbm.__version__}, {threads} threads: test log loss {loss:.6f}", file=sys.stderr)


if __name__ == "__main__":
    main()
