"""Measures align and drizzle on frames whose truth is known. docs/align.md has the results.

Usage: align.py GREYSCOPE accuracy | drizzle | photometry --lights FOLDER | speed [--frames N] [--side N] [--folder FOLDER]
It needs NumPy, SciPy and Astropy. `speed` also needs Siril and GNU time, and 12 bytes of disk for each pixel.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from frames import Floats, Scene, cells, expose, pixel_places, stars, trail, vignetting
from scipy import ndimage

NIGHT = Path(__file__).parent.parent / "assets/recipes/night.toml"
SEEDS = 4


def save(path: Path, pixels: Floats) -> None:
    """FITS has the bottom row first."""
    counts = np.clip(np.rint(pixels[..., ::-1, :]), 0, 65535).astype(np.uint16)
    fits.writeto(path, counts, fits.Header({"EXPTIME": 60.0}), overwrite=True)


def run(program: str, source: Path, *steps: str) -> tuple[Floats, dict[str, Any]]:
    """The result, and its entry in the report."""
    result = source.with_name("result.fits")
    command = [program, "run", str(source), "-o", str(result), "--overwrite", "--json"]
    for step in steps:
        command += ["--step", step]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["results"][0]
    return np.array(fits.getdata(result), float)[..., ::-1, :], report


def errors(report: dict[str, Any], motions: Floats, side: int) -> Floats:
    """For each frame but the first, the root mean square of how far its pixels are off. NaN if it was not placed."""
    found = np.full(motions.shape, np.nan)
    for index, frame in enumerate(report["motions"][: len(motions)]):
        if frame["motion"]:
            found[index] = [frame["motion"][key] for key in ("x", "y", "degrees")]
    x, y, degrees = (found - motions)[1:].T
    distances: Floats = np.sqrt(x**2 + y**2 + (np.radians((degrees + 180) % 360 - 180) * side) ** 2 / 6)
    return distances


def least_error(scene: Scene, side: int, motion: Floats, fading: float, may_turn: bool) -> float:
    """The Cramér-Rao bound: what the photon noise of this frame and the first leaves to any method without a bias."""
    light = scene.draw(side, motion)
    places = pixel_places(side)
    in_first = (places - complex(*motion[:2])) * np.exp(-1j * np.radians(motion[2]))
    is_shared = np.maximum(abs(in_first.real), abs(in_first.imag)) < side / 2
    variances = (light + 200) / vignetting(in_first * is_shared, side)
    variances += (fading * light + 200) / vignetting(places, side) / fading**2
    # Each of these moves a typical pixel by a thousandth.
    nudges = np.diag([1, 1, np.degrees(6**0.5 / side)])[: 2 + may_turn] / 1000
    slopes = np.array([1000 * (scene.draw(side, motion + nudge) - light)[is_shared] for nudge in nudges])
    return float(np.sqrt(np.trace(np.linalg.inv(slopes / variances[is_shared] @ slopes.T))))


def accuracy(program: str, folder: Path) -> None:
    """The frames fade to half, shift by up to a quarter and turn by any angle. The last two are of nothing in the first."""
    side = 512
    scenes: dict[str, Callable[[np.random.Generator], Scene]] = {
        "30 cells": lambda random: cells(random, side, 30),
        "12 stars": lambda random: stars(random, side, 12, 1.3, faintest=5000),
        "12 faint stars": lambda random: stars(random, side, 12, 1.3),
        "50 stars and a trail": lambda random: stars(random, side, 50, 1.3, faintest=5000),
        "400 stars": lambda random: stars(random, side, 400, 1.3),
        "200 undersampled stars": lambda random: stars(random, side, 200, 0.5),
    }
    print("| Scene | Model | Typical error | Limit of noise | Largest | Not placed | Strangers placed |")
    print("| --- " * 7 + "|")
    for name, make in scenes.items():
        for model in ("shift", "rigid"):
            found: list[float] = []
            limits: list[float] = []
            strangers = 0
            for seed in range(SEEDS):
                random = np.random.default_rng(seed)
                scene = make(random)
                motions = random.uniform(-1, 1, (8, 3)) * [side / 4, side / 4, 180]
                motions[:4] = np.array([[0, 0, 0], [0.4, -0.3, 0], [side / 4, -side / 4, 0], [20.2, 7.7, 180]])
                motions[:, 2] *= model == "rigid"
                fadings = 1 - np.arange(len(motions)) / 14
                lights = [scene.draw(side, motion) * fading for motion, fading in zip(motions, fadings, strict=True)]
                if "trail" in name:
                    lights = [light + trail(random, side) for light in lights]
                lights += [np.zeros((side, side)), make(random).draw(side)]
                save(folder / "frames.fits", np.array([expose(random, light) for light in lights]))
                report = run(program, folder / "frames.fits", f"align:model={model}")[1]
                found.extend(errors(report, motions, side))
                for motion, fading in zip(motions[1:], fadings[1:], strict=True):
                    limits.append(least_error(scene, side, motion, fading, model == "rigid"))
                strangers += sum(frame["motion"] is not None for frame in report["motions"][-2:])
            typical, limit = np.sqrt(np.mean(np.square([found, limits])[:, np.isfinite(found)], axis=1))
            print(
                f"| {name} | {model} | {typical:.3f} | {limit:.3f} | {np.nanmax(found):.3f} "
                f"| {np.isnan(found).sum()} of {len(found)} | {strangers} of {2 * SEEDS} |",
                flush=True,
            )


def drizzle(program: str, folder: Path) -> None:
    """The truth is what a sensor with pixels of half the size would see."""
    side = 256
    inner = np.s_[16:-16, 16:-16]
    print("| Width of stars | Frames | Lanczos of the mean | drizzle | Gain | Flux | Holes |\n" + "| --- " * 7 + "|")
    for width, count in [(1.0, 24), (1.2, 4), (1.2, 12), (1.2, 24), (1.2, 64), (1.5, 24), (2.5, 24)]:
        scores = []
        for seed in range(SEEDS):
            random = np.random.default_rng(seed)
            scene = stars(random, side, 200, width / 2.355, brightest=5e4)
            motions = random.uniform(-1, 1, (count, 3)) * [4, 4, 0]
            motions[0] = 0
            frames = [expose(random, scene.draw(side, motion), has_faults=False) for motion in motions]
            save(folder / "frames.fits", np.array(frames))
            truth = scene.draw(side, scale=2)[inner]
            plain = run(program, folder / "frames.fits", "align", "project:method=mean", "resize:filter=lanczos3")[0]
            fine = run(program, folder / "frames.fits", "drizzle")[0]
            psnr = [10 * np.log10(truth.max() ** 2 / np.mean((own[inner] - 200 - truth) ** 2)) for own in (plain, fine)]
            scores.append([*psnr, (fine[inner] - 200).sum() / truth.sum(), np.isnan(fine).sum()])
        before, after, flux, holes = np.mean(scores, axis=0)
        print(
            f"| {width} | {count} | {before:.1f} dB | {after:.1f} dB | {after - before:.1f} dB | {flux:.1%} | {holes:.0f} |",
            flush=True,
        )


def photometry(program: str, folder: Path, lights: Path) -> None:
    """On real frames: each unsaturated star's flux against its mean in the single frames, and the noise of the sky."""
    source = folder / "lights"
    source.symlink_to(lights.resolve())
    raw = run(program, source)[0]
    aligned, report = run(program, source, "align")
    smooth = ndimage.gaussian_filter(np.nanmedian(aligned, axis=0), 1.5)
    heights = np.pad((smooth - np.median(smooth))[30:-30, 30:-30], 30, constant_values=np.nan)
    places = np.argwhere((smooth == ndimage.maximum_filter(smooth, 17)) & (heights > 60) & (heights < 1000))
    is_sky = np.isfinite(heights) & (ndimage.maximum_filter(smooth, 9) < np.median(smooth) + 4)
    radii = np.hypot(*np.mgrid[-12:13, -12:13])

    def fluxes(image: Floats, right: float = 0, down: float = 0) -> Floats:
        squares = [image[y - 12 : y + 13, x - 12 : x + 13] for y, x in places + np.array([round(down), round(right)])]
        return np.array([(square[radii <= 7] - np.median(square[radii > 9])).sum() for square in squares])

    def noise(image: Floats) -> float:
        """From pixels that are too far apart to share any, and without hot pixels."""
        differences = (image - np.roll(image, 3, axis=1))[is_sky]
        return float(differences[abs(differences) < 6 * np.percentile(abs(differences), 68)].std() / 2**0.5)

    motions = [frame["motion"] for frame in report["motions"]]
    truth = np.mean([fluxes(frame, own["x"], own["y"]) for frame, own in zip(raw, motions, strict=True)], axis=0)
    of_one = np.mean([noise(frame) for frame in raw])
    print(f"{len(places)} stars on {len(raw)} frames\n\n| Steps | Flux | Noise falls by |\n| --- | --- | --- |")
    level = "align:model=rigid,background=level"
    for steps in [
        (level, "project:method=clipped-mean"),
        ("align", "project:method=clipped-mean"),
        ("align", "project:method=clipped-mean,limit=hard"),
        ("drizzle", "bin:factor=2"),
    ]:
        image = run(program, source, *steps)[0]
        print(f"| `{' '.join(steps)}` | {np.median(fluxes(image) / truth):.1%} | {of_one / noise(image):.2f} |")


def timed(name: str, command: list[str], folder: Path) -> str:
    """Prints a row of the table, and returns the command's output."""
    start = time.perf_counter()
    ran = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True, text=True, cwd=folder)
    seconds = time.perf_counter() - start
    print(f"| {name} | {seconds:.1f} s | {int(ran.stderr.split()[-1]) / 1024:.0f} MiB |", flush=True)
    return ran.stdout


def speed(program: str, folder: Path, count: int, side: int, has_peer: bool) -> None:
    """A night of dithered frames whose field turns slowly, with a flip halfway. Frames that are there already are kept."""
    random = np.random.default_rng(0)
    scene = stars(random, side, side * side // 8000, 1.5)
    motions = random.uniform(-1, 1, (count, 3)) * [15, 15, 0]
    motions[:, 2] = np.linspace(0, 0.3, count) + 180 * (np.arange(count) >= count // 2)
    motions[0] = 0
    lights = folder / "lights"
    lights.mkdir(exist_ok=True)

    def shoot(index: int) -> None:
        path = lights / f"light_{index + 1:05}.fit"
        if not path.exists():
            save(path, expose(np.random.default_rng(index), scene.draw(side, motions[index])))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(shoot, range(count)))

    print("| Program | Time | Largest process |\n| --- | --- | --- |")
    command = [
        program,
        "run",
        "lights",
        "-o",
        "night.fits",
        "--recipe",
        str(NIGHT),
        "--device",
        "cpu",
        "--overwrite",
        "--json",
    ]
    # The first run compiles the kernels, and brings the frames into memory for both programs.
    timed("Greyscope, first run", command, folder)
    report = json.loads(timed("Greyscope", command, folder))["results"][0]
    if has_peer:
        with tempfile.TemporaryDirectory(dir=folder) as work:
            for path in lights.iterdir():
                (Path(work) / path.name).symlink_to(path)
            # It neither normalises nor widens the frames to floats, which are its quickest settings for this job.
            script = "requires 1.0.0\nset16bits\nregister light_\nstack r_light_ rej s 3 3 -nonorm -out=../siril\n"
            (Path(work) / "night.ssf").write_text(script)
            timed("Siril", ["siril-cli", "-d", work, "-s", f"{work}/night.ssf"], folder)
    print(f"\nGreyscope's largest error was {errors(report, motions, side).max():.3f} pixels.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("greyscope", type=Path)
    parser.add_argument("table", choices=["accuracy", "drizzle", "photometry", "speed"])
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--folder", type=Path, help="where the frames are made and kept")
    parser.add_argument("--lights", type=Path, help="a folder of real frames of stars")
    parser.add_argument("--without-siril", action="store_true")
    arguments = parser.parse_args()
    program = str(arguments.greyscope.resolve())
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.folder or Path(temporary)).resolve()
        if arguments.table == "speed":
            speed(program, folder, arguments.frames, arguments.side, not arguments.without_siril)
        elif arguments.table == "photometry":
            photometry(program, folder, arguments.lights)
        else:
            {"accuracy": accuracy, "drizzle": drizzle}[arguments.table](program, folder)


if __name__ == "__main__":
    main()
