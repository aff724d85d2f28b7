"""Runs the module on NumPy's arrays and, where they are installed, on PyTorch's and JAX's."""

import importlib
import importlib.util
import multiprocessing
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import numpy as np

module: Any = importlib.import_module("warpline_torch")
torch: Any = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
jax: Any = importlib.import_module("jax") if importlib.util.find_spec("jax") else None


def shrunk_sum(amount: float) -> float:
    numbers = np.full(1 << 20, 5, np.float32)
    module.shrink_(numbers, amount)
    return float(numbers.sum())


class OnNumPy(unittest.TestCase):
    def test_in_place(self) -> None:
        numbers = np.array([9, -3, 0.5, 2], np.float32)
        references = sys.getrefcount(numbers)
        module.shrink_(numbers[1:], 1)
        self.assertEqual(numbers.tolist(), [9, -2, 0, 1])
        self.assertEqual(sys.getrefcount(numbers), references)

    def test_export(self) -> None:
        numbers = np.arange(6, dtype=np.float32).reshape(2, 3)
        self.assertEqual(np.from_dlpack(module.squares(numbers)).tolist(), (numbers * numbers).tolist())

    def test_rounds(self) -> None:
        numbers = np.zeros(3, np.float32)
        module.repeat_cos_(numbers, 2)
        self.assertTrue(np.allclose(numbers, np.cos(1)))

    def test_export_to_a_library_that_knows_no_versions(self) -> None:
        squares = module.squares(np.arange(3, dtype=np.float32))
        older: Any = SimpleNamespace(__dlpack__=lambda **_: squares.__dlpack__())
        self.assertEqual(np.from_dlpack(older).tolist(), [0, 1, 4])
        self.assertRaisesRegex(BufferError, "taken over", squares.__dlpack__)

    def test_forked_workers(self) -> None:
        self.assertEqual(shrunk_sum(1), 4 << 20)
        with multiprocessing.get_context("fork").Pool(2) as workers:
            self.assertEqual(workers.map_async(shrunk_sum, [2, 3]).get(60), [3 << 20, 2 << 20])

    def test_refusals(self) -> None:
        cases: dict[str, object] = {
            "holds f64, not f32": np.zeros(4),
            "not contiguous": np.zeros((2, 3), np.float32).T,
            "not aligned": np.zeros(17, np.uint8)[1:].view(np.float32),
            "read-only": np.frombuffer(bytes(16), np.float32),
        }
        for words, array in cases.items():
            self.assertRaisesRegex(ValueError, words, module.shrink_, array, 1)


@unittest.skipUnless(torch, "PyTorch is not installed")
class OnPyTorch(unittest.TestCase):
    def setUp(self) -> None:
        self.devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]

    def test_in_place(self) -> None:
        for device in self.devices:
            tensor = torch.randn(1001, 999, device=device)
            expected = torch.cat([tensor[:1], torch.nn.functional.softshrink(tensor[1:], 0.5)])
            module.shrink_(tensor[1:], 0.5)
            self.assertTrue(torch.equal(tensor, expected), device)

    def test_export(self) -> None:
        for device in self.devices:
            for shape in [(5, 7, 3), (), (2, 0)]:
                tensor = torch.randn(shape, device=device)
                self.assertTrue(torch.equal(torch.from_dlpack(module.squares(tensor)), tensor * tensor), device)

    def test_refusals(self) -> None:
        for device in self.devices:
            tensor = torch.zeros(2, 3, device=device)
            self.assertRaisesRegex(ValueError, "holds f16, not f32", module.shrink_, tensor.half(), 1)
            self.assertRaisesRegex(ValueError, "not contiguous", module.shrink_, tensor.T, 1)

    def test_queued_work_comes_first(self) -> None:
        if "cuda" not in self.devices:
            self.skipTest("there is no GPU")
        for stream in [torch.cuda.default_stream(), torch.cuda.Stream()]:
            with torch.cuda.stream(stream):
                tensor = torch.zeros(1 << 27, device="cuda")
                for _ in range(100):
                    tensor += 1
                module.shrink_(tensor, 30)
                self.assertTrue((tensor == 70).all())


@unittest.skipUnless(torch and torch.cuda.is_available(), "PyTorch has no GPU")
class BesidePyTorch(unittest.TestCase):
    def test_its_capture_stays_valid(self) -> None:
        def work(tensor: Any) -> Any:
            module.shrink_(tensor, 1)
            module.repeat_cos_(tensor, 1)
            module.squares(tensor)  # This result is deleted at once.
            return module.squares(tensor)

        for mode in ["global", "thread_local", "relaxed"]:
            ours, theirs = torch.ones(1 << 20, device="cuda"), torch.zeros(1000, device="cuda")
            graph = torch.cuda.CUDAGraph()
            with ThreadPoolExecutor(1) as worker, torch.cuda.graph(graph, capture_error_mode=mode):
                theirs += 1
                squares = worker.submit(work, ours).result()
                theirs *= 2
            graph.replay()
            graph.replay()
            self.assertTrue((theirs == 6).all() and (torch.from_dlpack(squares) == 1).all(), mode)

    def test_it_synchronizes_while_we_build_graphs(self) -> None:
        is_over = threading.Event()

        def synchronize() -> None:
            while not is_over.is_set():
                torch.cuda.synchronize()

        tensor = torch.zeros(1000, device="cuda")
        with ThreadPoolExecutor(1) as worker:
            synchronizing = worker.submit(synchronize)
            try:
                for _ in range(500):
                    module.repeat_cos_(tensor.zero_(), 63)
                    self.assertAlmostEqual(tensor[999].item(), 0.739085, places=5)
            finally:
                is_over.set()
            synchronizing.result()


@unittest.skipUnless(jax, "JAX is not installed")
class OnJax(unittest.TestCase):
    def test_export(self) -> None:
        squares = module.squares(np.arange(3, dtype=np.float32))
        self.assertEqual(jax.numpy.from_dlpack(squares).tolist(), [0, 1, 4])


if __name__ == "__main__":
    unittest.main()
