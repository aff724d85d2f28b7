"""LightGBM on all cores, on the rows that `versus.rs` left in the folder BOOST_DATA. Prints the same columns."""

import os
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np

FEATURES = 28


def main() -> None:
    folder = Path(os.environ["BOOST_DATA"])
    x, y, test_x, test_y = (np.fromfile(folder / f"{name}.f32", "<f4") for name in ("x", "y", "test_x", "test_y"))
    threads = int(os.environ.get("THREADS", len(os.sched_getaffinity(0))))
    params = {"objective": "binary", "num_leaves": 255, "num_threads": threads, "verbosity": -1}

    start = time.perf_counter()
    data = lightgbm.Dataset(x.reshape(-1, FEATURES), y, params=params).construct()
    binned = time.perf_counter()
    model = lightgbm.train(params, data, num_boost_round=100)
    trained = time.perf_counter()

    print(f"lightgbm.bin_28\t{len(y)}\t{(binned - start) * 1e6:.0f}\t0")
    print(f"lightgbm.train_binary_28x255x100\t{len(y)}\t{(trained - binned) * 1e6:.0f}\t0")
    chances = np.asarray(model.predict(test_x.reshape(-1, FEATURES)))
    loss = -np.log(np.where(test_y > 0, chances, 1 - chances)).mean()
    print(f"# LightGBM {lightgbm.__version__}, {threads} threads: test log loss {loss:.6f}", file=sys.stderr)


if __name__ == "__main__":
    main()
