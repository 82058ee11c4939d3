"""presets.py BINARY DEVICE FOLDER: times presets on real stacks, from start to exit. Needs what jobs.py does.

FOLDER has drifting.tif, dapi.tif and spots.tif, whose sources docs/performance.md names.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from jobs import median_run, timed

RECIPES = Path(__file__).resolve().parent.parent / "assets/recipes"
# The file of the nucleus does not state its optics, as one from a microscope would.
NUCLEUS = """<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">
<Instrument ID="Instrument:0"><Objective ID="Objective:0" LensNA="1.45"/></Instrument>
<Image ID="Image:0"><ObjectiveSettings ID="Objective:0" RefractiveIndex="1.512"/>
<Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="101" SizeY="201" SizeZ="40" SizeC="1" SizeT="1"
PhysicalSizeX="0.13" PhysicalSizeY="0.13" PhysicalSizeZ="0.3">
<Channel ID="Channel:0:0" EmissionWavelength="461"/><TiffData/></Pixels></Image></OME>"""


def write_inputs(real: Path, folder: Path) -> list[tuple[str, str, Path]]:
    """Each job's preset, and its input's description and file."""
    nucleus, long, large = (folder / name for name in ("nucleus.ome.tif", "long.tif", "large.tif"))
    tifffile.imwrite(nucleus, tifffile.imread(real / "dapi.tif"), description=NUCLEUS, metadata=None)
    frames = np.pad(tifffile.imread(real / "drifting.tif"), [(0, 495), (0, 0), (0, 0)], "reflect")
    tifffile.imwrite(long, frames, imagej=True, metadata={"axes": "TYX"})
    spots = np.pad(tifffile.imread(real / "spots.tif"), [(0, 0), (0, 0), (0, 424), (0, 423)], "reflect")
    tifffile.imwrite(large, spots, imagej=True, metadata={"axes": "ZCYX"})
    return [
        ("time-lapse", "`drifting.tif`, 5 frames of 199 x 201", real / "drifting.tif"),
        ("time-lapse", "The same back and forth, 500 frames", long),
        ("widefield", "`dapi.tif`, 40 slices of 101 x 201", nucleus),
        ("fluorescence", "`spots.tif`, 34 pages of 89 x 88", real / "spots.tif"),
        ("fluorescence", "The same mirrored out to 512 x 512", large),
    ]


def store_programs(command: list[str], target: Path) -> None:
    """On PoCL, each run after the first stores one more."""
    programs = Path(os.environ["XDG_CACHE_HOME"], "greyscope/programs")
    counts = [-1, sum(1 for _ in programs.glob("*"))]
    while counts[-1] > counts[-2]:
        timed(command, target)
        counts.append(sum(1 for _ in programs.glob("*")))


def main(binary: str, device: str, real: str) -> None:
    print("| Preset | Input | Time, s | First run, s |\n" + "| --- " * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "out.tif")
        earlier = None
        for preset, description, source in write_inputs(Path(real), Path(folder)):
            recipe = RECIPES / f"{preset}.toml"
            command = [binary, "run", str(source), "-o", str(target), "--recipe", str(recipe), "--device", device]
            command.append("--no-fallback")
            first_runs = []
            for _ in range(3 if preset != earlier else 0):
                os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=folder)
                first_runs.append(timed(command, target)[0])
            first = f"{statistics.median(first_runs):.1f}" if first_runs else "-"
            store_programs(command, target)
            print(f"| {preset} | {description} | {median_run(command, target)[0]:.2f} | {first} |", flush=True)
            earlier = preset


if __name__ == "__main__":
    main(*sys.argv[1:])
