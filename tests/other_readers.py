"""other_readers.py BINARY: files from tifffile, astropy and Pillow go through Greyscope, and the same libraries
must find the right values and calibration in what it writes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image

BINARY = Path(sys.argv[1]).resolve()
RANDOM = np.random.default_rng(1)
DOUBLE = ["--step", "resize:filter=nearest"]


def run(source, target, *options):
    command = [BINARY, "run", source, "-o", target, "--device", "builtin", "--overwrite", *options]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def noise(shape, kind):
    limits = np.iinfo(kind if np.issubdtype(kind, np.integer) else np.int16)
    return RANDOM.integers(limits.min, limits.max, shape, endpoint=True).astype(kind)


def doubled(image):
    return image.repeat(2, -1).repeat(2, -2)


def test_tiff_kinds(folder):
    for kind in ("u1", "u2", "i2", "f4"):
        image = noise((3, 70, 45), kind)
        for compression in (None, "lzw", "zlib", "zstd", "packbits"):
            for layout in ({"rowsperstrip": 9}, {"tile": (32, 16), "byteorder": ">", "bigtiff": True}):
                predictor = compression in ("lzw", "zlib", "zstd")
                options = {"photometric": "minisblack", "compression": compression, "predictor": predictor}
                tifffile.imwrite(folder / "in.tif", image, **options, **layout)
                run(folder / "in.tif", folder / "out.tif")
                found = tifffile.imread(folder / "out.tif")
                assert found.dtype == image.dtype and np.array_equal(found, image), (kind, compression, layout)


def test_tiff_from_libtiff(folder):
    scan = np.kron(RANDOM.random((9, 13)) < 0.5, np.ones((8, 8), bool))[:, :101]
    for compression, tags in (("group3", {}), ("group3", {292: 5}), ("group4", {}), ("tiff_ccitt", {})):
        Image.fromarray(scan).save(folder / "in.tif", compression=compression, tiffinfo=tags)
        run(folder / "in.tif", folder / "out.tif")
        assert np.array_equal(tifffile.imread(folder / "out.tif"), scan * 255), (compression, tags)
    for mode in ("L", "RGB"):
        Image.fromarray(scan).convert(mode).save(folder / "in.tif", compression="jpeg")
        run(folder / "in.tif", folder / "out.tif")
        assert np.abs(tifffile.imread(folder / "out.tif") - scan * 255).max() <= 2, mode


def test_hyperstack(folder):
    image, luts = noise((2, 3, 2, 9, 7), "u2"), [noise((3, 256), "u1"), noise((3, 256), "u1")]
    kept = {"spacing": 0.7, "finterval": 1.5, "Labels": [f"page µ{n}" for n in range(12)], "Info": "63x"}
    metadata = {"axes": "TZCYX", "unit": "micron", "LUTs": luts, **kept}
    tifffile.imwrite(folder / "in.tif", image, imagej=True, byteorder=">", resolution=(4, 5), metadata=metadata)
    run(folder / "in.tif", folder / "out.tif", *DOUBLE)
    with tifffile.TiffFile(folder / "out.tif") as file:
        assert file.series[0].axes == "TZCYX" and np.array_equal(file.asarray(), doubled(image))
        assert file.pages[0].resolution == (8, 10) and file.imagej_metadata["unit"] == "micron"
        assert kept.items() <= file.imagej_metadata.items() and np.array_equal(file.imagej_metadata["LUTs"], luts)


def test_ome(folder):
    image, metadata = noise((2, 3, 9, 7), "u2"), {"axes": "CZYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite(folder / "in.ome.tif", image, photometric="minisblack", metadata=metadata)
    run(folder / "in.ome.tif", folder / "out.tif", *DOUBLE)
    with tifffile.TiffFile(folder / "out.tif") as file:
        assert file.series[0].axes == "CZYX" and np.array_equal(file.asarray(), doubled(image))
        assert 'PhysicalSizeX="0.1"' in file.ome_metadata


def test_png_and_jpeg_dpi(folder):
    for name, kind in (("png", "u2"), ("jpg", "u1")):
        image = noise((9, 7), kind)
        Image.fromarray(image).save(folder / f"in.{name}", dpi=(300, 300))
        run(folder / f"in.{name}", folder / f"out.{name}", *DOUBLE)
        with Image.open(folder / f"out.{name}") as found:
            assert np.allclose(found.info["dpi"], 600, atol=0.02) and found.size == (14, 18)
            assert name == "jpg" or np.array_equal(found, doubled(image))


def test_fits_types_and_rice(folder):
    for kind in ("u1", "u2", "i2", "f4"):
        image = noise((2, 30, 40), kind)
        for hdu in (fits.ImageHDU(image), fits.CompImageHDU(image, compression_type="RICE_1")):
            fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(folder / "in.fits", overwrite=True)
            run(folder / "in.fits", folder / "out.fits")
            with fits.open(folder / "out.fits") as file:
                file.verify("exception")
                assert file[-1].data.dtype.name == image.dtype.name
                assert np.allclose(file[-1].data, fits.getdata(folder / "in.fits"), rtol=1e-6, atol=0), kind


def test_fits_sky_positions(folder):
    sky = {"CRVAL1": 250.4, "CRVAL2": 36.5, "CRPIX1": 11.5, "CRPIX2": 7.0}
    sip = {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 1e-3, "A_1_1": 2e-3, "B_0_2": -1e-3}
    for cards, suffix in (
        ({"CD1_1": -1e-3, "CD1_2": 2e-4, "CD2_1": 3e-4, "CD2_2": 1e-3, **sip}, "-SIP"),
        ({"CDELT1": -1e-3, "CDELT2": 2e-3, "PC1_1": 0.8, "PC1_2": -0.6, "PC2_1": 0.6, "PC2_2": 0.8}, ""),
        ({"CDELT1": -1e-3, "CDELT2": 2e-3, "CROTA2": 30.0}, ""),
    ):
        header = fits.Header({"CTYPE1": "RA---TAN" + suffix, "CTYPE2": "DEC--TAN" + suffix, **sky, **cards})
        fits.writeto(folder / "in.fits", noise((30, 40), "i2"), header, overwrite=True)
        run(folder / "in.fits", folder / "out.fits", "--step", "resize:width=100,height=45")
        points = RANDOM.random((20, 2)) * (40, 30)
        after = WCS(fits.getheader(folder / "out.fits")).all_pix2world((points + 0.5) * (2.5, 1.5) - 0.5, 0)
        assert np.allclose(after, WCS(header).all_pix2world(points, 0), rtol=0, atol=1e-10), cards


tests = [test for name, test in list(globals().items()) if name.startswith("test_")]
for test in tests:
    with tempfile.TemporaryDirectory() as folder:
        test(Path(folder))
print(f"{len(tests)} passed, 0 failed")
