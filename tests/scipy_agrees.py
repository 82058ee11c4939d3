"""scipy_agrees.py BINARY: SciPy and NumPy judge the steps that work across pages, from file to file."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import tifffile
from astropy.io import fits
from astropy.stats import sigma_clip
from astropy.wcs import WCS
from scipy import ndimage

BINARY = Path(sys.argv[1]).resolve()
RANDOM = np.random.default_rng(1)
# As ImageJ has them: frames, slices, channels, rows and columns.
IMAGE = RANDOM.normal(1000, 200, (4, 7, 2, 13, 22)).astype("f4")
EDGE = {"mode": "nearest"}


def run(source, target, steps):
    command = [BINARY, "run", source, "-o", target, "--device", "cpu", "--no-fallback", "--overwrite"]
    done = subprocess.run([*command, *(f"--step={step}" for step in steps.split())], check=False, capture_output=True)
    assert done.returncode == 0, done.stderr


def agree(folder, image, cases):
    tifffile.imwrite(folder / "in.tif", image, imagej=True, metadata={"axes": "TZCYX"})
    for steps, expected in cases.items():
        run(folder / "in.tif", folder / "out.tif", steps)
        got = tifffile.imread(folder / "out.tif")
        np.testing.assert_allclose(got, expected.squeeze(), rtol=1e-5, atol=1e-3, err_msg=steps)


def test_filters(folder):
    t, z, _, y, x = np.ogrid[-1:2, -2:3, 0:1, -3:4, -3:4]
    ellipsoid = 36 * t * t + 9 * z * z + 4 * (y * y + x * x) <= 36
    cases = {
        "gaussian:sigma=1.5,z=0.8,t=1": ndimage.gaussian_filter(IMAGE, (1, 0.8, 0, 1.5, 1.5), **EDGE),
        "box:radius=0,z=4": ndimage.uniform_filter(IMAGE, (1, 9, 1, 1, 1), **EDGE),
        "median:z=1": ndimage.median_filter(IMAGE, (1, 3, 1, 3, 3), **EDGE),
        "median:radius=2,z=2,t=1": ndimage.median_filter(IMAGE, (3, 5, 1, 5, 5), **EDGE),
        "open:radius=2,t=1": ndimage.grey_opening(IMAGE, (3, 1, 1, 5, 5), **EDGE),
        "close:z=1": ndimage.grey_closing(IMAGE, (1, 3, 1, 3, 3), **EDGE),
        "erode:radius=3,z=2,t=1,shape=disk": ndimage.minimum_filter(IMAGE, footprint=ellipsoid, **EDGE),
        "resize:z=3,filter=bilinear": ndimage.zoom(IMAGE, (1, 3, 1, 1, 1), order=1, grid_mode=True, **EDGE),
    }
    agree(folder, IMAGE, cases)


def test_projections(folder):
    holed = np.where(RANDOM.random(IMAGE.shape) < 0.1, np.nan, IMAGE)
    holed[:, 3][RANDOM.random(holed[:, 3].shape) < 0.2] = 60000
    with warnings.catch_warnings(action="ignore"):
        clipped = sigma_clip(holed.astype("f8"), 3, maxiters=1, stdfunc="mad_std", axis=1)
        cases = {
            "project": np.nanmax(holed, 1),
            "project:method=min,axis=t": np.nanmin(holed, 0),
            "project:method=mean,axis=c": np.nanmean(holed, 2),
            "project:method=sum": np.nansum(holed, 1),
            "project:method=median": np.nanmedian(holed, 1),
            "project:method=std": np.nanstd(holed.astype("f8"), 1, ddof=1),
            "project:method=clipped-mean": clipped.mean(1).filled(np.nan),
        }
    agree(folder, holed, cases)


def test_rearrangements(folder):
    tifffile.imwrite(folder / "dark.tif", IMAGE[0, 0, 0])
    cases = {
        "select:c=2,z=3..5": IMAGE[:, 2:5, 1],
        "reslice": IMAGE.transpose(0, 3, 2, 1, 4),
        "reslice:from=left": IMAGE.transpose(0, 4, 2, 1, 3),
        "bin:factor=3,method=sum": IMAGE[..., :12, :21].reshape(4, 7, 2, 4, 3, 7, 3).sum((4, 6)),
        f"arithmetic:op=subtract,with={folder / 'dark.tif'}": IMAGE - IMAGE[0, 0, 0],
    }
    agree(folder, IMAGE, cases)


def test_world_coordinates_follow_in_three_dimensions(folder):
    world = WCS(naxis=3)
    world.wcs.ctype, world.wcs.cunit = ["RA---TAN", "DEC--TAN", "FREQ"], ["deg", "deg", "Hz"]
    world.wcs.crval, world.wcs.crpix, world.wcs.cdelt = [30, 40, 1e9], [5, 6, 2], [-0.01, 0.01, 1e6]
    cube = np.zeros((9, 12, 18), "f4")
    cube[4, 7, 10] = 1
    fits.writeto(folder / "in.fits", cube, world.to_header())
    expected = world.pixel_to_world_values(10, 7, 4)
    # Under each of these, the middle of the bright voxel is still that of a voxel.
    for steps in [
        "select:z=3..7",
        "select:z=5",
        "project",
        "bin:factor=3",
        "resize:z=3",
        "reslice",
        "reslice:from=left",
    ]:
        run(folder / "in.fits", folder / "out.fits", steps)
        data, header = fits.getdata(folder / "out.fits", header=True)
        place = np.unravel_index(data.argmax(), data.shape)[::-1]
        # Reslicing also reorders the world axes.
        found = sorted(WCS(header).pixel_to_world_values(*place))
        np.testing.assert_allclose(found, sorted(expected), rtol=1e-9, err_msg=steps)


if __name__ == "__main__":
    for name, test in list(globals().items()):
        if name.startswith("test_"):
            with tempfile.TemporaryDirectory() as scratch:
                test(Path(scratch))
            print(f"ok {name}")
