"""Softmax over dim 1 of (num, channels, spatial) f32 tensors: PyTorch's own, torch.compile's and cuDNN's."""

import ctypes
import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch

SHAPES = [
    (2**22, 10, 1),
    (2**16, 1000, 1),
    (2048, 32768, 1),
    (512, 131072, 1),
    (64, 21, 65536),
    (256, 1000, 196),
    (1, 10, 2**23),
]
WARMUP, RUNS = 3, 21
NCHW, FLOAT, OVER_CHANNELS, ACCURATE, LOG = 0, 0, 1, 1, 2  # cuDNN's enums

Call = Callable[[], torch.Tensor]


def median_us(call: Call) -> float:
    # All runs are queued before any wait, so Python's dispatch time overlaps the previous kernel.
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(WARMUP + RUNS)]
    for begin, end in events:
        begin.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return statistics.median(float(begin.elapsed_time(end)) * 1e3 for begin, end in events[WARMUP:])


def cudnn(function: str, *arguments: object) -> None:
    # PyTorch has loaded the library, but has no binding for its softmax.
    if status := getattr(ctypes.CDLL("libcudnn.so.9"), f"cudnn{function}")(*arguments):
        raise RuntimeError(f"cudnn{function} returned {status}")


def by_cudnn(x: torch.Tensor, is_log: bool) -> Call:
    handle, shape, y = ctypes.c_void_p(), ctypes.c_void_p(), torch.empty_like(x)
    cudnn("Create", ctypes.byref(handle))  # on the default stream, as PyTorch is
    cudnn("CreateTensorDescriptor", ctypes.byref(shape))
    cudnn("SetTensor4dDescriptor", shape, NCHW, FLOAT, *x.shape, 1)
    source = ctypes.byref(ctypes.c_float(1)), shape, ctypes.c_void_p(x.data_ptr())
    target = ctypes.byref(ctypes.c_float(0)), shape, ctypes.c_void_p(y.data_ptr())

    def call() -> torch.Tensor:
        cudnn("SoftmaxForward", handle, LOG if is_log else ACCURATE, OVER_CHANNELS, *source, *target)
        return y

    return call


def softmax(x: torch.Tensor, is_log: bool) -> torch.Tensor:
    return x.log_softmax(1) if is_log else x.softmax(1)


def by_eager(x: torch.Tensor, is_log: bool) -> Call:
    return partial(softmax, x, is_log)


def by_compile(x: torch.Tensor, is_log: bool) -> Call:
    torch.compiler.reset()  # or it stops compiling after eight shapes
    return partial(torch.compile(softmax, dynamic=False, fullgraph=True), x, is_log)


def main() -> int:
    print(f"# torch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}", file=sys.stderr)
    torch.manual_seed(1)
    status = 0
    for shape in SHAPES:
        x = torch.randn(shape, dtype=torch.float32, device="cuda")
        n, label = x.numel(), "x".join(map(str, shape))
        for kind, is_log in (("f32", False), ("log_f32", True)):
            for variant, prepare in (("eager", by_eager), ("cudnn", by_cudnn), ("compiled", by_compile)):
                name, call = f"softmax.{kind}_{label}@torch_{variant}", prepare(x, is_log)
                result = call()
                adds_up = ((result.exp() if is_log else result).sum(1) - 1).abs().max() <= 1e-3
                if not (adds_up and torch.allclose(result, softmax(x, is_log), rtol=1e-4, atol=1e-5 if is_log else 0)):
                    print(f"# WRONG RESULT {name}", file=sys.stderr)
                    status = 1
                us = median_us(call)
                print(f"{name}\t{n}\t{us:.2f}\t{8 * n / us * 1e-3:.2f}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
