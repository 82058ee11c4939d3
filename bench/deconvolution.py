"""Scores `deconvolve` on a volume with a known truth, times it to a given score, and measures what blocks change.

The folder holds data.tif, kernel.tif and actual.tif, as flowdec's bars-25pct does. It needs numpy, scipy and tifffile,
and CuPy for `gpu`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from scipy.fft import next_fast_len, set_workers

GOAL = 0.72
MOST_PLAIN_ITERATIONS = 1000
# With these limits, the tiled volume below is cut into blocks.
MEMORY_LIMITS = ["400M", "150M"]


def correlation(result: NDArray[Any], truth: NDArray[Any]) -> float:
    return float(np.corrcoef(result.ravel(), truth.ravel())[0, 1])


def plain_estimates(arrays: Any, fft: Any, data: NDArray[Any], psf: NDArray[Any]) -> Iterator[Any]:
    """Plain Richardson-Lucy with open borders, from a flat start."""
    shape = [next_fast_len(length + reach // 2, real=True) for length, reach in zip(data.shape, psf.shape)]
    inside = tuple(slice(length) for length in data.shape)
    padded = np.pad(psf / psf.sum(), [(0, length - own) for length, own in zip(shape, psf.shape)])
    forward = fft.rfftn(arrays.asarray(np.roll(padded, [-(length // 2) for length in psf.shape], (0, 1, 2))))
    backward = forward.conj()
    seen, ratio = arrays.asarray(data), arrays.zeros(shape, np.float32)
    ratio[inside] = 1
    weights = 1 / arrays.maximum(fft.irfftn(fft.rfftn(ratio) * backward, shape), 1e-3)
    guess = arrays.full(shape, data.mean(), np.float32)
    while True:
        ratio[inside] = seen / fft.irfftn(fft.rfftn(guess) * forward, shape)[inside]
        guess *= fft.irfftn(fft.rfftn(ratio) * backward, shape) * weights
        yield guess[inside]


def time_peer(on: str, data: NDArray[Any], psf: NDArray[Any], truth: NDArray[Any]) -> tuple[int, float]:
    """The iterations that it takes to the goal, and their milliseconds."""
    if on == "gpu":
        import cupy as arrays
        from cupyx.scipy import fft
    else:
        import numpy as arrays
        from scipy import fft

    def on_host(values: Any) -> Any:
        return values.get() if on == "gpu" else values

    with set_workers(-1):
        numbered = zip(range(1, MOST_PLAIN_ITERATIONS), plain_estimates(arrays, fft, data, psf))
        needed = next(count for count, guess in numbered if correlation(on_host(guess), truth) >= GOAL)
        start = time.perf_counter()
        estimates = plain_estimates(arrays, fft, data, psf)
        for _ in range(needed - 1):
            next(estimates)
        on_host(next(estimates))
    return needed, (time.perf_counter() - start) * 1e3


class Greyscope:
    def __init__(self, binary: Path, on: str, psf: Path, scratch: Path) -> None:
        self.binary = binary
        self.on = on
        self.psf = psf
        self.output = scratch / "result.tif"

    def call(self, command: str, image: Path, iterations: int, *options: str | Path) -> Any:
        step = f"deconvolve:psf={self.psf},iterations={iterations}"
        line: list[str | Path] = [self.binary, command, image, "--step", step, "--device", self.on, "--json", *options]
        return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)

    def restore(self, image: Path, iterations: int, *options: str) -> NDArray[Any]:
        self.call("run", image, iterations, "-o", self.output, "--overwrite", "--no-fallback", *options)
        return tifffile.imread(self.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("on", choices=["gpu", "cpu"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    image = arguments.folder / "data.tif"
    data, psf, truth = (tifffile.imread(arguments.folder / f"{name}.tif") for name in ("data", "kernel", "actual"))
    with tempfile.TemporaryDirectory() as scratch:
        greyscope = Greyscope(arguments.binary, arguments.on, arguments.folder / "kernel.tif", Path(scratch))
        scores = {count: correlation(greyscope.restore(image, count), truth) for count in [*range(10, 31, 2), 40, 100]}
        print(f"Correlation of the input: {correlation(data, truth):.3f}")
        print("After so many iterations:", ", ".join(f"{count}: {score:.3f}" for count, score in scores.items()))

        needed = next(count for count, score in scores.items() if score >= GOAL)
        ours = greyscope.call("compare", image, needed)["devices"][0]["kernel_ms"]
        plain_needed, theirs = time_peer(arguments.on, data, psf, truth)
        print(f"To {GOAL}: Greyscope {needed} iterations in {ours:.1f} ms; plain {plain_needed} in {theirs:.1f} ms")

        # Mirrored copies join without a step, and the cuts fall through bars and through haze.
        tiled = Path(scratch) / "tiled.tif"
        tifffile.imwrite(tiled, np.pad(data, [(0, 0), (0, 406), (0, 406)], "symmetric"), photometric="minisblack")
        for iterations in (20, 40):
            whole = greyscope.restore(tiled, iterations)
            for limit in MEMORY_LIMITS:
                moved = np.abs(greyscope.restore(tiled, iterations, "--memory", limit) - whole) / whole.max()
                summary = f"at most {moved.max():.2%} of the peak, {moved.mean():.4%} on average"
                print(f"{iterations} iterations in blocks of {limit} move a value by {summary}")


if __name__ == "__main__":
    main()
