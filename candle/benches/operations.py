"""Times PyTorch on the operations and shapes of operations.rs, and prints the same columns."""

import statistics
import time
from collections.abc import Callable

import torch

WARM_UPS = 3
RUNS = 21
SHAPES = [(16_384, 1024), (64, 131_072), (1, 131_072), (1, 1 << 24)]


def median_microseconds(call: Callable[[], object]) -> float:
    """The median time of a call, with the wait for the GPU."""
    times = []
    for _ in range(WARM_UPS + RUNS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times[WARM_UPS:]) * 1e6


def sample_top_k(logits: torch.Tensor, k: int) -> torch.Tensor:
    values, tokens = logits.topk(k)
    return tokens.gather(-1, values.softmax(-1).multinomial(1))


def sample_top_p(logits: torch.Tensor, share: float) -> torch.Tensor:
    values, tokens = logits.sort(descending=True)
    chances = values.softmax(-1)
    kept = chances.masked_fill(chances.cumsum(-1) - chances >= share, 0.0)
    return tokens.gather(-1, kept.multinomial(1))


def operations(x: torch.Tensor) -> dict[str, Callable[[], object]]:
    half_zeros = x.relu()
    rounded = (x * 1000).round()
    first_row = x[0].sort().values
    return {
        "map": lambda: (x * 2 + 1).relu(),
        "cumsum": lambda: x.cumsum(-1),
        "sort": lambda: x.sort(stable=True),
        "argsort": lambda: x.argsort(stable=True),
        "top_k": lambda: x.topk(50),
        "nonzero": half_zeros.nonzero,
        "unique": lambda: torch.unique(rounded, return_counts=True),
        "searchsorted": lambda: torch.searchsorted(first_row, x, out_int32=True),
        "sample_top_k": lambda: sample_top_k(x, 50),
        "sample_top_p": lambda: sample_top_p(x, 0.9),
    }


def main() -> None:
    print("operation,rows,width,library,microseconds")
    for rows, width in SHAPES:
        for name, call in operations(torch.randn(rows, width, device="cuda")).items():
            print(f"{name},{rows},{width},pytorch,{median_microseconds(call):.1f}")


if __name__ == "__main__":
    main()
