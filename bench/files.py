"""files.py BINARY [DEVICE]: times whole commands, from file to file, beside vips and a threaded OpenCV script.

Each job is a Gaussian of sigma 2 and then a bilinear doubling, on 16 bits. Times are seconds, as the median of up to
five warm runs. Needs numpy, tifffile, opencv-python-headless and the `vips` program.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

Image = NDArray[np.uint16]
CORES = len(os.sched_getaffinity(0))
# Each has its input's name, and its files' or pages' count and side.
JOBS = {
    "One 512 x 512 PNG": ("small.png", 1, 512),
    "One 8192 x 8192 TIFF": ("large.tif", 1, 8192),
    "One 8192 x 8192 PNG": ("large.png", 1, 8192),
    "A stack of 500, 512 x 512": ("stack.tif", 500, 512),
    "40 PNGs, 2048 x 2048": ("png", 40, 2048),
    "40 TIFFs, 2048 x 2048": ("tif", 40, 2048),
}


def micrograph(side: int) -> Image:
    waves = np.sin(np.arange(side, dtype=np.float32) / 40)
    noise = np.random.default_rng(1).standard_normal((side, side), dtype=np.float32)
    return np.asarray(2000 + 1200 * np.outer(waves, waves) + 40 * noise, np.uint16)


def write_input(path: Path, count: int, side: int) -> None:
    image = micrograph(side)
    if path.suffix == ".tif":
        tifffile.imwrite(path, np.stack([image] * count).squeeze(), photometric="minisblack")
    elif path.suffix:
        cv2.imwrite(str(path), image)
    else:
        path.mkdir()
        write_input(path / f"0.{path.name}", 1, side)
        for number in range(1, count):
            shutil.copy(path / f"0.{path.name}", path / f"{number}.{path.name}")


def each_file(source: Path, target: Path, convert: Callable[[str, str], object]) -> None:
    if not source.is_dir():
        convert(str(source), str(target))
        return
    target.mkdir()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda path: convert(str(path), str(target / path.name)), source.iterdir()))


def with_opencv(source: str, target: str) -> None:
    def work(image: cv2.typing.MatLike) -> cv2.typing.MatLike:
        blurred = cv2.GaussianBlur(image, (17, 17), 2, borderType=cv2.BORDER_REPLICATE)
        return cv2.resize(blurred, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)

    with ThreadPoolExecutor(CORES) as pool:
        results = list(pool.map(work, cv2.imreadmulti(source, flags=cv2.IMREAD_UNCHANGED)[1]))
    if target.endswith(".tif"):
        cv2.imwritemulti(target, results, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    else:
        cv2.imwrite(target, results[0])


def with_vips(source: str, target: str) -> None:
    """Its command runs one operation at a time. It takes a stack as one tall image, so pages bleed into each other."""
    pages, height = ("[n=-1]", "[page-height=1024]") if "stack" in source else ("", "")
    options = "[compression=1,filter=up]" if target.endswith(".png") else height
    subprocess.run(["vips", "gaussblur", source + pages, target + ".v", "2", "--min-ampl", "0.001"], check=True)
    subprocess.run(["vips", "resize", target + ".v", target + options, "2", "--kernel", "linear"], check=True)
    os.remove(target + ".v")


def measure(run: Callable[[], object], target: Path) -> tuple[float, int]:
    """The time, and the bytes written."""
    times: list[float] = []
    while len(times) < 2 or len(times) < 6 and sum(times) < 10:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
        size = sum(path.stat().st_size for path in [target, *target.rglob("*")] if path.is_file())
        shutil.rmtree(target) if target.is_dir() else target.unlink()
    return statistics.median(times[1:]), size


def row(binary: str, device: str, source: Path, target: Path) -> list[str]:
    def command(*words: str | Path) -> Callable[[], object]:
        return lambda: subprocess.run(words, check=True, capture_output=True)

    steps = ["--step", "gaussian:sigma=2", "--step", "scale-up2", "--device", device, "--no-fallback"]
    ours, size = measure(command(binary, "run", source, "-o", target, *steps), target)
    peers = [measure(command(sys.executable, __file__, "--opencv", source, target), target)]
    if shutil.which("vips"):
        peers.append(measure(lambda: each_file(source, target, with_vips), target))
    write = command("dd", "if=/dev/zero", f"of={target}", "bs=1M", f"count={size}", "iflag=count_bytes", "conv=fsync")
    disk = measure(write, target)
    times = [f"{seconds:.2f}" for seconds, _ in peers] + ["-"] * (2 - len(peers))
    return [f"{ours:.2f}", *times, f"{min(peers)[0] / ours:.1f}x", f"{disk[0]:.2f}", f"{size / peers[0][1]:.2f}"]


def main(binary: str, device: str = "cpu", only: str = "") -> None:
    print("| Job | Greyscope | OpenCV | vips | Lead | `dd` of the output | Size over OpenCV's |")
    print("| --- |" + " --- |" * 6)
    for job, (name, count, side) in JOBS.items():
        if only in job:
            with tempfile.TemporaryDirectory() as folder:
                source, target = Path(folder, name), Path(folder, f"out-{name}")
                write_input(source, count, side)
                print("|", " | ".join([job, *row(binary, device, source, target)]), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--opencv":
        each_file(Path(sys.argv[2]), Path(sys.argv[3]), with_opencv)
    else:
        main(*sys.argv[1:])
