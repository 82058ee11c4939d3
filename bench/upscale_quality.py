"""PSNR at 2x, 3x and 4x through `greyscope run`: upscale_quality.py GREYSCOPE FOLDER_OF_GREY_PNGS..."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

STEPS = ["resize:filter=bicubic", "resize:filter=lanczos3", "super-resolve:model=fast", "super-resolve:model=best"]
SCALES = [2, 3, 4]


def mean_psnr(greyscope: str, folder: Path, step: str, scale: int) -> float:
    """Reduces with antialiased bicubic, rounds to 8 bits, enlarges, rounds, and drops a border as wide as the scale."""
    with tempfile.TemporaryDirectory() as scratch:
        whole, small, large = (Path(scratch, name) for name in ("whole", "small", "large"))
        whole.mkdir()
        for path in folder.glob("*.png"):
            image = Image.open(path)
            image.crop((0, 0, image.width // scale * scale, image.height // scale * scale)).save(whole / path.name)
        reduce = f"resize:scale={1 / scale},filter=bicubic"
        for source, target, work in ((whole, small, reduce), (small, large, f"{step},scale={scale}")):
            command = [greyscope, "run", str(source), "-o", str(target), "--step", work]
            subprocess.run(command, check=True, capture_output=True)
        scores = []
        for path in whole.iterdir():
            truth, result = (np.asarray(Image.open(file), np.float64) for file in (path, large / path.name))
            scores.append(10 * np.log10(255**2 / np.mean((truth - result)[scale:-scale, scale:-scale] ** 2)))
    return float(np.mean(scores))


if __name__ == "__main__":
    columns = [(Path(name), scale) for name in sys.argv[2:] for scale in SCALES]
    print("| Step |", *(f"{folder.name} {scale}x |" for folder, scale in columns))
    print("| --- |" + " --- |" * len(columns))
    for step in STEPS:
        print(f"| `{step}` |", *(f"{mean_psnr(sys.argv[1], folder, step, scale):.2f} |" for folder, scale in columns))
