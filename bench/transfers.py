"""transfers.py BINARY: a chain's `total_ms` on an NVIDIA GPU, beside what moving its pixels must cost. Needs PyTorch.

Each way, pixels are copied between ordinary and pinned memory by all cores, and cross the bus.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import tifffile
import torch
from torch import Tensor

SIDE = 4096
CHAIN = ["median", "gaussian:sigma=1", "scale-up2", "unsharp:sigma=2"]


def copy_ms(source: Tensor, target: Tensor) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        target.copy_(source)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def places(side: int) -> tuple[Tensor, Tensor, Tensor]:
    ordinary = torch.ones(side * side, dtype=torch.int16)
    return ordinary, ordinary.pin_memory(), ordinary.cuda()


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile(suffix=".tif") as file:
        tifffile.imwrite(file.name, np.random.default_rng(1).integers(0, 4096, (SIDE, SIDE), dtype=np.uint16))
        steps = [word for step in CHAIN for word in ("--step", step)]
        answer = subprocess.check_output([sys.argv[1], "compare", file.name, *steps, "--device", "gpu", "--json"])
    ours = json.loads(answer)["devices"][0]
    small, large = places(SIDE), places(2 * SIDE)
    floors = {
        "Host copies alone": (copy_ms(small[0], small[1]), copy_ms(large[1], large[0])),
        "The bus alone": (copy_ms(small[1], small[2]), copy_ms(large[2], large[1])),
    }
    print("| ms | Upload | Kernels | Download | Total |\n| --- | --- | --- | --- | --- |")
    print(
        "| Greyscope |",
        " | ".join(f"{ours[f'{part}_ms']:.2f}" for part in ("upload", "kernel", "download", "total")),
        "|",
    )
    for name, (up, down) in floors.items():
        print(f"| {name} | {up:.2f} | | {down:.2f} | {up + down:.2f} |")
