"""assemble.py PTXAS OPTION...: assembles the PTX modules that the standard input names, one to a line, on every core.

A warning is a failure. ptxas takes as long to start as to assemble a small kernel, so it gets several modules at once.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BATCH_SIZE = 24
# The directives of a module, apart from those of its kernel.
DIRECTIVE = re.compile(r"^\.(?!visible \.entry |maxntid |minnctapersm ).*", re.MULTILINE)
DEFINES_NOTHING = (".version ", ".target ", ".address_size ", ".extern .shared ")


def batches(modules: list[Path]) -> Iterator[list[Path]]:
    """ptxas reads a batch as one text. So its modules have the same directives, and define only their kernels."""
    alike: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for module in modules:
        alike[tuple(DIRECTIVE.findall(module.read_text()))].append(module)
    for directives, group in alike.items():
        size = BATCH_SIZE if all(line.startswith(DEFINES_NOTHING) for line in directives) else 1
        yield from (group[start : start + size] for start in range(0, len(group), size))


def failures(batch: list[Path]) -> list[str]:
    """A message for each module that fails alone. A batch also fails if two of its kernels have the same name."""
    command = [*sys.argv[1:], "--warning-as-error", "-o", os.devnull, *map(str, batch)]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    if outcome.returncode == 0:
        return []
    if len(batch) > 1:
        return [message for module in batch for message in failures([module])]
    kernel_type = batch[0].read_text().splitlines()[0]
    return [f"{' '.join(command)}\n{kernel_type}\n{outcome.stdout}{outcome.stderr}"]


def main() -> None:
    modules = [Path(line) for line in sys.stdin.read().splitlines() if line]
    if not modules:
        sys.exit("there are no modules to assemble")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        messages = [message for found in pool.map(failures, batches(modules)) for message in found]
    if messages:
        sys.exit("\n".join(messages))
    print(f"{len(modules)} modules assemble with {' '.join(sys.argv[2:])}")


if __name__ == "__main__":
    main()
