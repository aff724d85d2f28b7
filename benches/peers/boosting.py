"""XGBoost on the GPU: binning, training and prediction on four generated shapes, by the host's clock.

Prints: case, rows, microseconds, 0. The rows are made as in boost/benches/training.rs.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import xgboost
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float32]

SHAPES = {  # rows, features, classes
    "higgs": (10_000_000, 28, 2),
    "small": (50_000, 50, 2),
    "cover": (581_012, 54, 7),
    "epsilon": (500_000, 2000, 2),
}
GROWTHS: dict[str, dict[str, Any]] = {
    "depth8": {"max_depth": 8},
    "leaves255": {"max_depth": 0, "max_leaves": 255, "grow_policy": "lossguide"},
}
ROUNDS, BINS, MOST_TEST_ROWS = 100, 255, 500_000


def unit(seed: int, start: int, stop: int) -> Floats:
    """`Fraction{}(bits(seed, i))` of harness.cuh, for each i in the range."""
    z = (np.arange(start, stop, dtype=np.uint64) + np.uint64((seed << 40) + 1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((((z ^ (z >> 31)) >> 41).astype(np.float32) + 0.5) / (1 << 23), np.float32)


def generate(seed: int, rows: int, features: int, classes: int) -> tuple[Floats, Floats]:
    """Bell-shaped features, and labels drawn by odds that depend on all of them, alone and in pairs.

    Class 0 has log odds 0. Class c has those of the binary recipe, on the features rotated left by 7 (c - 1) places.
    """
    x, y = np.empty((rows, features), np.float32), np.empty(rows, np.float32)
    i, step = np.arange(features), max(1, 2**17 // features)

    def fill(start: int) -> None:
        stop = min(rows, start + step)
        cells = sum(2 * unit(seed + term, start * features, stop * features) - 1 for term in range(3))
        x[start:stop] = np.reshape(cells, (-1, features))
        wide = x[start:stop].astype(np.float64)
        odds = np.ones((classes, stop - start))
        for c in range(1, classes):
            v = np.roll(wide, 7 * (1 - c), axis=1)
            odds[c] = np.exp(((np.sin(2 * v) + v * v[:, (7 * i + 3) % features]) / (1 + i / 3)).sum(axis=1))
        from_top = odds[::-1].cumsum(axis=0)
        y[start:stop] = (unit(seed + 3, start, stop) * from_top[-1] < from_top[:-1]).sum(axis=0)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(0, rows, step)))
    return x, y


def measure(name: str, growth: str, train: tuple[Floats, Floats], test: tuple[Floats, Floats], device: str) -> None:
    (x, y), (test_x, test_y), classes = train, test, SHAPES[name][2]
    params = {"device": device, "tree_method": "hist", "max_bin": BINS, "eta": 0.1, **GROWTHS[growth]}
    params |= (
        {"objective": "binary:logistic"} if classes == 2 else {"objective": "multi:softprob", "num_class": classes}
    )
    wait: Callable[[], None]
    if device == "cpu":
        resident, wait = x, lambda: None
    else:
        import cupy

        resident, wait = cupy.asarray(x), cupy.cuda.Device().synchronize

    def timed(step: str, runs: int, call: Callable[[], T]) -> T:
        seconds = []
        for _ in range(runs):
            wait()
            start = time.perf_counter()
            result = call()
            wait()
            seconds.append(time.perf_counter() - start)
        micros = statistics.median(seconds) * 1e6
        print(f"boosting.{name}.{step}_{growth}@xgboost\t{len(y)}\t{micros:.0f}\t0", flush=True)
        return result

    # XGBoost bins and predicts where the rows are, so rows from the host are uploaded first, inside the time.
    def uploaded(rows: Floats) -> Any:
        return rows if device == "cpu" else cupy.asarray(rows)

    def predicted(rows: Floats) -> Floats:
        chances = model.inplace_predict(uploaded(rows))
        return np.asarray(chances if device == "cpu" else chances.get())

    warm_up = xgboost.QuantileDMatrix(uploaded(x[:1000]), y[:1000], max_bin=BINS)
    xgboost.train(params, warm_up, 2)  # loads the kernels
    data = timed("bin", 3, lambda: xgboost.QuantileDMatrix(uploaded(x), y, max_bin=BINS))
    model = timed("train", 1, lambda: xgboost.train(params, data, ROUNDS))

    chances = predicted(test_x)
    chances = np.stack([1 - chances, chances], axis=1) if classes == 2 else chances
    loss = -np.log(chances[np.arange(len(test_y)), test_y.astype(int)], dtype=np.float64).mean()
    leaves = model[ROUNDS - 1].get_dump()[-1].count("leaf=")
    print(f"# {name}, {growth}: test loss {loss:.6f}, {ROUNDS} rounds, last tree {leaves} leaves", file=sys.stderr)
    timed("predict_from_host", 3, lambda: predicted(x))
    timed("predict_on_device", 3, lambda: model.inplace_predict(resident))
    for step in ("bin", "train", "predict_from_host", "predict_on_device"):
        print(f"# answer\tboosting.{name}.{step}_{growth}\t{loss}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cuda needs CuPy")
    parser.add_argument("--most-rows", type=int, default=sys.maxsize, help="for a quick check")
    options = parser.parse_args()
    print(f"# XGBoost {xgboost.__version__}, CUDA {xgboost.build_info().get('CUDA_VERSION')}", file=sys.stderr)
    for name in options.shapes:
        rows, features, classes = SHAPES[name]
        rows = min(rows, options.most_rows)
        train, test = generate(10, rows, features, classes), generate(20, min(rows, MOST_TEST_ROWS), features, classes)
        for growth in GROWTHS:
            measure(name, growth, train, test, options.device)


if __name__ == "__main__":
    main()
