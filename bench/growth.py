"""budgets.py BINARY checks|growth [DEVICE]: prints a table of docs/performance.md. Needs numpy and tifffile.

checks: what recomputing patches with the reference costs, against its budget of 5% of a run or 20 ms.
growth: time and peak memory of whole runs, at one size and at ten times that.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

RECIPES = [
    ["scale-up2"],
    ["gaussian:sigma=2"],
    ["gaussian:sigma=50"],
    ["resize:scale=0.05"],
    ["median:radius=7"],
    ["median", "gaussian", "scale-up2", "unsharp:sigma=2"],
]


def write_noise(path: Path, pages: int, height: int, width: int) -> None:
    image = tifffile.memmap(path, shape=(pages, height, width), dtype=np.uint16, photometric="minisblack")
    image[:] = np.random.default_rng(1).integers(0, 4096, (height, width), dtype=np.uint16)
    image.flush()


def step_options(recipe: list[str]) -> list[str]:
    return [word for step in recipe for word in ("--step", step)]


def checks(binary: str, device: str, folder: Path) -> None:
    print("| Steps on u16 | Side | Run, ms | Checks, ms | Budget, ms |\n| --- | --- | --- | --- | --- |")
    for side in (512, 4096):
        write_noise(folder / "in.tif", 1, side, side)
        for recipe in RECIPES:
            command = [binary, "compare", str(folder / "in.tif"), *step_options(recipe), "--device", device, "--json"]
            timing = json.loads(subprocess.check_output(command))["devices"][0]
            total, check = timing["total_ms"], timing["check_ms"]
            print(f"| {' '.join(recipe)} | {side} | {total:.1f} | {check:.2f} | {max(20, total / 20):.0f} |")


def memory_in_use() -> int:
    """Of the whole machine, so that workers count and shared memory counts once."""
    fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * (int(fields["AnonPages:"]) + int(fields["Shmem:"]))


def time_and_peak(command: list[str]) -> tuple[float, int]:
    time.sleep(1)  # the last run's worker may still be returning its memory
    before, peak, start = memory_in_use(), 0, time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory_in_use() - before)
            time.sleep(0.005)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, peak


def growth(binary: str, device: str, folder: Path) -> None:
    print("| Input, u16 | Input and output, MiB | Time, s | Peak memory, MiB |\n| --- | --- | --- | --- |")
    source, target = folder / "in.tif", folder / "out.tif"
    command = [binary, "run", str(source), "-o", str(target), *step_options(["median", "gaussian:sigma=2"])]
    command += ["--memory", "256M", "--device", device]
    for pages, height, width in ((1, 3000, 20000), (1, 30000, 20000), (50, 1024, 1024), (500, 1024, 1024)):
        write_noise(source, pages, height, width)
        runs = []
        for _ in range(3):
            runs.append(time_and_peak(command))
            target.unlink()
        seconds, peak = sorted(runs)[1]
        print(f"| {pages} of {width} x {height} | {4 * pages * height * width >> 20} | {seconds:.2f} | {peak >> 20} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table = {"checks": checks, "growth": growth}[sys.argv[2]]
        table(sys.argv[1], sys.argv[3] if len(sys.argv) > 3 else "cpu", Path(scratch))
