"""growth.py BINARY [DEVICE]: time and peak memory of whole runs on one page, at one size and at ten times that.

It needs numpy and tifffile.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile


def write_noise(path: Path, pages: int, height: int, width: int) -> None:
    image = tifffile.memmap(path, shape=(pages, height, width), dtype=np.uint16, photometric="minisblack")
    image[:] = np.random.default_rng(1).integers(0, 4096, (height, width), dtype=np.uint16)
    image.flush()


def step_options(recipe: list[str]) -> list[str]:
    return [word for step in recipe for word in ("--step", step)]


def memory_in_use() -> int:
    """Of the whole machine, so that workers count and shared memory counts once."""
    fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * (int(fields["AnonPages:"]) + int(fields["Shmem:"]))


def time_and_peak(command: list[str]) -> tuple[float, int]:
    time.sleep(1)  # the last run's worker may still be returning its memory
    before, peak, start = memory_in_use(), 0, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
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
    for pages, height, width in ((1, 3000, 20000), (1, 30000, 20000)):
        write_noise(source, pages, height, width)
        runs = []
        for _ in range(3):
            runs.append(time_and_peak(command))
            target.unlink()
        seconds, peak = sorted(runs)[1]
        print(f"| {pages} of {width} x {height} | {4 * pages * height * width >> 20} | {seconds:.2f} | {peak >> 20} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "cpu", Path(scratch))
