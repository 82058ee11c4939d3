"""real_files.py BINARY FOLDER: files from instruments must have the shape, mean and pixel size that tifffile, pydicom,
astropy and RosettaSciIO find in them. The files are public, and not part of the repository."""

import json
import math
import subprocess
import sys
from pathlib import Path

# Each has its axes, shape and mean, and its unit with the size along x and z where it has them.
EXPECTED = {
    "digital-micrograph.tif": ("YX", [68, 68], 3335.39, ("µm", 0.168675, None)),
    "fei.tif": ("YX", [471, 512], 3.06674, ("µm", 3.3724, None)),
    "metamorph.tif": ("YX", [520, 696], 99.2573, ("µm", 6.25, None)),
    "unknown-vr.dcm": ("YX", [512, 512], -670.957, ("mm", 0.859375, None)),
    "palette.dcm": ("YX", [600, 800], 3053.36, ("mm", 0.262288, None)),
    "ct-series": ("ZYX", [5, 16, 16], -138.531, ("mm", 0.488281, 2.5)),
    "dss.fits.gz": ("YX", [100, 100], 5101.19, None),
}
# The figures above have six digits.
TOLERANCE = 1e-5


def check(binary, path, axes, shape, mean, size):
    done = subprocess.run([binary, "info", "--stack", path, "--json"], check=True, capture_output=True, text=True)
    found = json.loads(done.stdout)
    [image] = found["images"]
    assert (image["axes"], image["shape"]) == (axes, shape), (path, image)
    assert math.isclose(found["mean"], mean, rel_tol=TOLERANCE), (path, found["mean"])
    if size:
        unit, x, z = size
        calibration = image["calibration"]
        assert calibration["unit"] == unit and math.isclose(calibration["x"], x, rel_tol=TOLERANCE), (path, image)
        assert z is None or math.isclose(calibration["z"], z, rel_tol=TOLERANCE), (path, image)


for name, expected in EXPECTED.items():
    check(sys.argv[1], Path(sys.argv[2], name), *expected)
print(f"{len(EXPECTED)} passed, 0 failed")
