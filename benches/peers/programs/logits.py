"""The programs of benches/programs/logits.rs in PyTorch: eager, and compiled where that can fuse anything."""

import os
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor

IS_SMALL = os.environ.get("SMALL") == "1"
ROWS, WIDTH = (7, 5000) if IS_SMALL else (512, 131072)
TOP_K, TOP_P, EPSILON = 50, 0.9, 1e-5
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Program = Callable[[Tensor], Tensor]


def make_logits() -> Tensor:
    """The hash works on signed words here, so each shift needs a mask."""

    def shifted(z: Tensor, by: int) -> Tensor:
        return (z >> by) & ((1 << (64 - by)) - 1)

    z = (torch.arange(ROWS * WIDTH, device=DEVICE) + (1 << 40) + 1) * (0x9E3779B97F4A7C15 - 2**64)
    z = (z ^ shifted(z, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    z = (z ^ shifted(z, 27)) * (0x94D049BB133111EB - 2**64)
    z = z ^ shifted(z, 31)
    total = (z & 0x1FFFFF) + ((z >> 21) & 0x1FFFFF) + ((z >> 42) & 0x1FFFFF)
    return (total.float() / 2**18 - 12).view(ROWS, WIDTH)


def softmax(logits: Tensor) -> Tensor:
    return torch.softmax(logits, 1)


def top_k(logits: Tensor) -> Tensor:
    return torch.topk(logits, TOP_K).values


def top_p(logits: Tensor) -> Tensor:
    shares = torch.softmax(logits, 1)
    falling = torch.sort(shares, descending=True).values
    cuts = torch.where(falling.cumsum(1) - falling < TOP_P, falling, 1).amin(1, keepdim=True)
    return torch.where(shares >= cuts, shares, 0)


def standardize(logits: Tensor) -> Tensor:
    return torch.nn.functional.layer_norm(logits, (WIDTH,), eps=EPSILON)


def measure(case: str, program: Program, logits: Tensor, passes: int) -> None:
    times = []
    for _ in range(2 if IS_SMALL else 24):
        start = time.perf_counter()
        answer = program(logits)
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    micros = statistics.median(times[-21:]) * 1e6
    weights = 1 + torch.arange(answer.numel(), device=DEVICE) % 251
    print(f"program.{case}\t{logits.numel()}\t{micros:.2f}\t{passes * logits.nbytes / micros * 1e-3:.2f}")
    print(f"# answer\tprogram.{case}\t{(answer.flatten().double().abs() * weights).sum().item():.9e}", flush=True)


def main() -> None:
    logits = make_logits()
    cases: list[tuple[str, Program, Tensor]] = [
        ("softmax_bf16", softmax, logits.bfloat16()),
        ("softmax_f16", softmax, logits.half()),
        ("standardize_rows", standardize, logits),
        ("top_p_rows", top_p, logits),
    ]
    measure("top_k_rows@torch_eager", top_k, logits, passes=1)
    for case, program, source in cases:
        measure(f"{case}@torch_eager", program, source, passes=2)
    for case, program, source in cases if DEVICE == "cuda" else []:
        measure(f"{case}@torch_compiled", torch.compile(program, dynamic=False), source, passes=2)


if __name__ == "__main__":
    main()
