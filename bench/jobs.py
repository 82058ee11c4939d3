"""jobs.py BINARY DEVICE TABLE...: times whole jobs on stacks, from start to exit. Needs numpy, scipy and tifffile.

stacks: each job with its defaults, beside a script on SciPy that uses every core, and beside `dd` of the output.
auto: a step that chooses its own parameter, beside the same step with the value given.
memory: the peak memory of a 3D step and of a projection, at 100 pages and at 1,000.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tifffile
from files import Image, micrograph
from growth import step_options, time_and_peak
from scipy import ndimage

CORES = len(os.sched_getaffinity(0))
# Each has Greyscope's options, and the same work on a band of rows with the margin that it reads.
JOBS: dict[str, tuple[list[str], Callable[[Image], object] | None, int]] = {
    "`gaussian:sigma=2,z=1`": (
        ["--step", "gaussian:sigma=2,z=1"],
        lambda band: ndimage.gaussian_filter(band, (1, 2, 2), mode="nearest"),
        8,
    ),
    "`median:z=1`": (["--step", "median:z=1"], None, 0),
    "`project`": (["--step", "project"], lambda band: band.max(0), 0),
    "`project:method=median`": (["--step", "project:method=median"], lambda band: np.median(band, 0), 0),
    "`reslice`": (["--step", "reslice"], None, 0),
}
AUTO = ["levels", "threshold", "bilateral", "nl-means"]


def write_stack(path: Path, pages: int, side: int) -> None:
    """No two pages are alike."""
    page = micrograph(side)
    stack = tifffile.memmap(path, shape=(pages, side, side), dtype=np.uint16, photometric="minisblack")
    for index in range(pages):
        stack[index] = np.roll(page, (index, 3 * index), (0, 1))
    stack.flush()


def with_scipy(job: str, source: str, target: str) -> None:
    _, work, margin = JOBS[job]
    assert work is not None
    stack = tifffile.imread(source)
    height = -(-stack.shape[1] // CORES)

    def band(top: int) -> Image:
        first = max(0, top - margin)
        result = np.asarray(work(stack[:, first : top + height + margin]))
        return result[..., top - first : top - first + height, :]

    with ThreadPoolExecutor(CORES) as pool:
        bands = list(pool.map(band, range(0, stack.shape[1], height)))
    tifffile.imwrite(target, np.concatenate(bands, -2), photometric="minisblack")


def timed(command: list[str], target: Path) -> tuple[float, str, int]:
    """The time of one run, what it printed, and the bytes that it wrote."""
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds = time.perf_counter() - start
    size = target.stat().st_size
    target.unlink()
    return seconds, printed, size


def median_run(command: list[str], target: Path) -> tuple[float, str, int]:
    """Of up to five runs, after one that warms up."""
    runs = [timed(command, target)]
    while len(runs) < 2 or len(runs) < 6 and sum(seconds for seconds, _, _ in runs) < 8:
        runs.append(timed(command, target))
    return statistics.median_low(runs[1:])


def stacks(run: list[str], source: Path, target: Path) -> None:
    print("| Job on 1,000 pages of 512 x 512 | Greyscope, s | Of that, checks | SciPy, s | `dd` of the output, s |")
    print("| --- |" + " --- |" * 4)
    write_stack(source, 1000, 512)
    for job, (options, work, _) in JOBS.items():
        seconds, printed, size = median_run([*run, *options], target)
        checks = json.loads(printed)["results"][0]["check_ms"]
        script = [sys.executable, __file__, "--scipy", job, str(source), str(target)]
        peer = f"{median_run(script, target)[0]:.2f}" if work else "-"
        write = ["dd", "if=/dev/zero", f"of={target}", "bs=1M", f"count={size}", "iflag=count_bytes", "conv=fsync"]
        disk = median_run(write, target)[0]
        print(f"| {job} | {seconds:.2f} | {checks:.0f} ms, {checks / seconds / 10:.1f}% | {peer} | {disk:.2f} |")


def auto(run: list[str], source: Path, target: Path) -> None:
    print("| Time with `auto` over time with the value | " + " | ".join(f"`{step}`" for step in AUTO) + " |")
    print("| --- |" + " --- |" * len(AUTO))
    for pages, side in ((1, 512), (1, 4096), (200, 512)):
        write_stack(source, pages, side)
        ratios = []
        for step in AUTO:
            chosen = json.loads(timed([*run, "--step", step], target)[1])["results"][0]["chosen"]
            given = step + ":" + ",".join(f"{choice['parameter']}={choice['value']}" for choice in chosen)
            # The two take turns, so that a slow spell of the machine falls on both.
            turns = [[timed([*run, "--step", text], target)[0] for text in (step, given)] for _ in range(6)]
            ratios.append(statistics.median(first / second for first, second in turns[1:]))
        print(f"| {pages} of {side} x {side} | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |")


def memory(run: list[str], source: Path, target: Path) -> None:
    print("| Pages of 1024 x 1024 | Step | Time, s | Peak memory, MiB |\n| --- | --- | --- | --- |")
    for pages in (100, 1000):
        write_stack(source, pages, 1024)
        for step in ("gaussian:sigma=2,z=2", "project:method=median"):
            timed([*run, *step_options([step])], target)
            seconds, peak = time_and_peak([*run, *step_options([step])])
            target.unlink()
            print(f"| {pages} | `{step}` | {seconds:.2f} | {peak >> 20} |")


def main(binary: str, device: str, *tables: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.tif"), Path(folder, "out.tif")
        run = [binary, "run", str(source), "-o", str(target), "--device", device, "--no-fallback", "--json"]
        for table in tables:
            {"stacks": stacks, "auto": auto, "memory": memory}[table](run, source, target)
            print(flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--scipy":
        with_scipy(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
