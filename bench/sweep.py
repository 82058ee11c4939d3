"""sweep.py BINARY DEVICE [types|sizes|radii]...: times steps over each of those, to show cliffs.

Figures are `kernel_ms` from `greyscope compare`, as nanoseconds per input pixel. Needs numpy and tifffile.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

TYPES = {"u8": "uint8", "u16": "uint16", "i16": "int16", "f32": "float32"}
# No vector or cache line divides it.
ODD_SIDE = 2003
SIDES = (512, ODD_SIDE, 8192, 16384)
RADII = (1, 3, 10, 50)
SIZED = ("scale-up2", "resize:scale=1.3", "gaussian:sigma=2", "median")
WIDE = ("gaussian:sigma=", "box:radius=", "median:radius=", "erode:radius=", "erode:shape=disk,radius=")


def nanoseconds(step: str, sample_type: str, side: int) -> str:
    path = Path(folder, f"{sample_type}-{side}.tif")
    if not path.exists():
        waves = np.sin(np.arange(side, dtype=np.float32) / 40)
        noise = np.random.default_rng(1).standard_normal((side, side), dtype=np.float32)
        image = 0.5 + 0.3 * np.outer(waves, waves) + 0.02 * noise
        tifffile.imwrite(path, (image * (255 if sample_type == "u8" else 30000)).astype(TYPES[sample_type]))
    answer = subprocess.check_output([binary, "compare", str(path), "--step", step, "--device", device, "--json"])
    return f"{json.loads(answer)['devices'][0]['kernel_ms'] * 1e6 / side**2:.3g}"


def table(heading: list[str], rows: dict[str, list[str]]) -> None:
    for cells in [heading, ["---"] * len(heading), *([name, *row] for name, row in rows.items())]:
        print("|", " | ".join(cells), "|")
    print(flush=True)


def types() -> None:
    listed = json.loads(subprocess.check_output([binary, "steps", "--json"]))["steps"]
    steps = [step["name"] for step in listed if step["name"] != "kernel"]
    table(["Step", *TYPES], {step: [nanoseconds(step, kind, ODD_SIDE) for kind in TYPES] for step in steps})


def sizes() -> None:
    table(["u16", *map(str, SIDES)], {step: [nanoseconds(step, "u16", side) for side in SIDES] for step in SIZED})


def radii() -> None:
    rows = {step: [nanoseconds(f"{step}{radius}", "u16", ODD_SIDE) for radius in RADII] for step in WIDE}
    table(["u16", *map(str, RADII)], rows)


if __name__ == "__main__":
    binary, device, *names = sys.argv[1:]
    tables = {"types": types, "sizes": sizes, "radii": radii}
    with tempfile.TemporaryDirectory() as folder:
        for name in names or tables:
            tables[name]()
