"""PSNR of the denoisers through `greyscope run`: denoise_quality.py GREYSCOPE SET12 NOISY_FRAMES THEIR_AVERAGES"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

STEPS = ["gaussian", "bilateral", "nl-means", "denoise:model=fast", "denoise:model=best"]

Pixels = NDArray[np.float64]
RANDOM = np.random.default_rng(0)


def load(folder: str) -> list[Pixels]:
    return [np.asarray(Image.open(path), np.float64) for path in sorted(Path(folder).iterdir())]


def gaussian(deviation: float) -> Callable[[Pixels], Pixels]:
    return lambda truth: truth + RANDOM.normal(0, deviation, truth.shape)


def camera(truth: Pixels) -> Pixels:
    """Two photons to a grey level, and a read noise of two electrons."""
    return (RANDOM.poisson(2 * truth) + RANDOM.normal(0, 2, truth.shape)).round() / 2


def sparse(truth: Pixels) -> Pixels:
    """Half a photon to a pixel on average, as a counting detector gives at a low dose."""
    gain = 2 * float(truth.mean())
    return np.asarray(gain * RANDOM.poisson(truth / gain), np.float64)


def scintillator(truth: Pixels) -> Pixels:
    """Photon noise that a screen has spread over neighbouring pixels, as in a radiograph."""
    return np.asarray(truth + ndimage.gaussian_filter(8 * RANDOM.poisson(truth / 8) - truth, 0.7), np.float64)


def mean_psnr(results: list[Pixels], truths: list[Pixels]) -> float:
    errors = [np.mean((result - truth) ** 2) for result, truth in zip(results, truths, strict=True)]
    return float(np.mean(10 * np.log10(255**2 / np.array(errors))))


def processed(greyscope: str, step: str, images: list[Pixels]) -> list[Pixels]:
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as outputs:
        for index, image in enumerate(images):
            tifffile.imwrite(Path(inputs, f"{index:03}.tif"), image.astype(np.float32))
        subprocess.run([greyscope, "run", inputs, "-o", outputs, "--step", step], check=True, capture_output=True)
        return [tifffile.imread(path).clip(0, 255).astype(np.float64) for path in sorted(Path(outputs).glob("*.tif"))]


def main(greyscope: str, photographs: list[Pixels], frames: list[Pixels], averages: list[Pixels]) -> None:
    cases = [(f"Set12, noise of {level}", [*map(gaussian(level), photographs)], photographs) for level in (15, 25, 50)]
    cases.append(("Set12, scintillator", [*map(scintillator, photographs)], photographs))
    cases.append(("Confocal, real", frames, averages))
    cases.append(("Cells, camera", [*map(camera, averages)], averages))
    cases.append(("Cells, sparse counts", [*map(sparse, averages)], averages))
    print("| Images | Input |", *(f"`{step}` |" for step in STEPS))
    print("| --- |" + " --- |" * (1 + len(STEPS)))
    for name, inputs, truths in cases:
        results = [inputs, *(processed(greyscope, step, inputs) for step in STEPS)]
        print(f"| {name} |", *(f"{mean_psnr(result, truths):.2f} |" for result in results), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(load, sys.argv[2:5]))
