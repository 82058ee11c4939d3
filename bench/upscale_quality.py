"""PSNR at 2x through `greyscope run`: upscale_quality.py GREYSCOPE FOLDER_OF_GREY_PNGS..."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

STEPS = ["resize:filter=bicubic", "resize:filter=lanczos3", "super-resolve:model=fast", "super-resolve:model=best"]


def mean_psnr(greyscope: str, folder: Path, step: str) -> float:
    """Halves with antialiased bicubic, rounds to 8 bits, doubles, rounds, and drops a border of 2 pixels."""
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        for source, target, work in ((folder, small, "resize:scale=0.5,filter=bicubic"), (small, large, step)):
            command = [greyscope, "run", str(source), "-o", str(target), "--step", work]
            subprocess.run(command, check=True, capture_output=True)
        scores = []
        for path in sorted(folder.glob("*.png")):
            truth, result = (np.asarray(Image.open(file), np.float64) for file in (path, large / path.name))
            scores.append(10 * np.log10(255**2 / np.mean((truth - result)[2:-2, 2:-2] ** 2)))
    return float(np.mean(scores))


if __name__ == "__main__":
    folders = [Path(name) for name in sys.argv[2:]]
    print("| Step |", " | ".join(folder.name for folder in folders), "|")
    print("| --- |" + " --- |" * len(folders))
    for step in STEPS:
        print(f"| `{step}` |", " | ".join(f"{mean_psnr(sys.argv[1], folder, step):.2f}" for folder in folders), "|")
