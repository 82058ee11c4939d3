"""other_readers.py BINARY: files from tifffile, astropy, pydicom and Pillow go through Greyscope, and the same libraries
must find the right values and calibration in what it writes."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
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


def read_with_imagej(*paths):
    """IMAGEJ_JAR names ImageJ's library, if it is not where Debian's libij-java puts it."""
    library = os.environ.get("IMAGEJ_JAR", "/usr/share/java/ij.jar")
    command = ["java", "-Djava.awt.headless=true", "-cp", library, Path(__file__).with_name("ReadWithImageJ.java")]
    done = subprocess.run([*command, *paths], check=False, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def noise(shape, kind):
    limits = np.iinfo(kind if np.issubdtype(kind, np.integer) else np.int16)
    return RANDOM.integers(limits.min, limits.max, shape, endpoint=True).astype(kind)


def doubled(image):
    return image.repeat(2, -1).repeat(2, -2)


def photograph() -> np.ndarray:
    with Image.open(Path(__file__).parent.parent / "assets/camera.png") as file:
        return np.asarray(file.convert("L"))[:201, :333]


def write_dicom(path: Path, image: np.ndarray, bits: int, syntax: str, stream: bytes) -> None:
    """The stream is the image, compressed as the transfer syntax says."""
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    dataset.set_pixel_data(image, "MONOCHROME2", bits)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = pydicom.encaps.encapsulate([stream])
    dataset.save_as(path, enforce_file_format=True)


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


def test_fits_cube_positions(folder):
    """Each voxel holds its own index, so a result tells where its voxels came from."""
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CTYPE3": "FREQ", "CRVAL1": 250.4, "CRVAL2": 36.5}
    cards |= {"CRVAL3": 1e9, "CRPIX1": 2.0, "CRPIX2": 1.0, "CRPIX3": 3.0, "CDELT1": -1e-3, "CDELT2": 2e-3}
    header = fits.Header({**cards, "CDELT3": 1e6, "CROTA2": 30.0})
    fits.writeto(folder / "in.fits", np.arange(120, dtype="i2").reshape(6, 4, 5), header)
    for steps in (["reslice:from=top"], ["reslice:from=left"], ["select:z=2..4", "rotate", "reslice:from=left"]):
        run(folder / "in.fits", folder / "out.fits", *(f"--step={step}" for step in steps))
        data, result = fits.getdata(folder / "out.fits", header=True)
        after = WCS(result).all_pix2world(np.indices(data.shape).reshape(3, -1)[::-1].T, 0)
        before = WCS(header).all_pix2world(np.transpose(np.unravel_index(data.ravel(), (6, 4, 5))[::-1]), 0)
        order = [list(WCS(result).wcs.ctype).index(kind) for kind in WCS(header).wcs.ctype]
        assert np.allclose(after[:, order], before, rtol=1e-12, atol=0), steps


def test_ome_series(folder):
    images = {0.5: noise((3, 2, 8, 6), "u2"), 2.0: noise((2, 2, 5, 7), "f4")}
    with tifffile.TiffWriter(folder / "in.ome.tif") as file:
        for size, image in images.items():
            metadata = {"axes": "TCYX", "PhysicalSizeX": size, "PhysicalSizeY": size, "Channel": {"Name": ["a", "µ"]}}
            file.write(image, photometric="minisblack", metadata=metadata)
    run(folder / "in.ome.tif", folder / "out.ome.tif", *DOUBLE)
    with tifffile.TiffFile(folder / "out.ome.tif") as file:
        described = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        for series, entry, (size, image) in zip(file.series, described, images.items(), strict=True):
            assert series.axes == "TCYX" and np.array_equal(series.asarray(), doubled(image))
            assert entry["Pixels"]["PhysicalSizeX"] == size / 2 and entry["Pixels"]["Channel"][1]["Name"] == "µ"


def test_tifffile_shapes(folder):
    for shape, options in (((2, 3, 9, 7), {}), ((2, 4, 3, 9, 7), {}), ((5, 9, 7), {"truncate": True})):
        image = noise(shape, "u2")
        tifffile.imwrite(folder / "in.tif", image, photometric="minisblack", **options)
        run(folder / "in.tif", folder / "out.tif")
        assert np.array_equal(tifffile.imread(folder / "out.tif"), image), shape


def test_fits_extensions_and_cubes(folder):
    flags = np.zeros((8, 8), "u4")
    flags[4, 4] = 2048
    table = fits.BinTableHDU.from_columns([fits.Column("x", "E", array=[1.0])], name="CAT")
    cube = fits.ImageHDU(noise((3, 8, 8), "i2"), fits.Header({"BLANK": 7}), name="SCI")
    cube.data[0, 0, 0] = 7
    fits.HDUList([fits.PrimaryHDU(), table, cube, fits.ImageHDU(flags, name="DQ")]).writeto(folder / "in.fits.gz")
    run(folder / "in.fits.gz", folder / "out.fits", "--step", "scale-up2")
    with fits.open(folder / "out.fits") as file:
        file.verify("exception")
        assert [hdu.name for hdu in file] == ["PRIMARY", "CAT", "SCI", "DQ"]
        assert file["DQ"].data.dtype == np.uint32 and np.array_equal(file["DQ"].data, doubled(flags))
        assert file["SCI"].header["BITPIX"] == 16 and np.isnan(file["SCI"].data[0, :2, :2]).all()


def test_jpeg_ls_from_charls(folder):
    """CharLS encodes a photograph, lossless and near-lossless, and its own decoding is the truth."""
    photo = photograph()
    deep = photo.astype("u2") * 16 + RANDOM.integers(0, 16, photo.shape, "u2")
    for image in (photo.copy(), deep, deep * 16, noise((40, 30), "u2"), np.zeros((9, 300), "u1")):
        for near in (0, 3):
            stream = bytes(imagecodecs.jpegls_encode(image, level=near))
            write_dicom(folder / "in.dcm", image, 8 * image.itemsize, pydicom.uid.JPEGLSNearLossless, stream)
            run(folder / "in.dcm", folder / "out.tif")
            assert np.array_equal(tifffile.imread(folder / "out.tif"), imagecodecs.jpegls_decode(stream)), near


def test_deep_jpeg_from_libjpeg(folder: Path) -> None:
    """JPEG lets two decoders differ by 1, since it does not fix the rounding in the cosine transform."""
    photo = photograph()
    deep = photo.astype("u2") * 16 + RANDOM.integers(0, 16, photo.shape, "u2")
    for image in (deep, noise((40, 30), "u2") >> 4):
        for quality in (20, 90, 100):
            stream = bytes(imagecodecs.jpeg8_encode(image, level=quality, bitspersample=12))
            write_dicom(folder / "in.dcm", image, 12, pydicom.uid.JPEGExtended12Bit, stream)
            run(folder / "in.dcm", folder / "out.tif")
            difference = tifffile.imread(folder / "out.tif").astype(int) - imagecodecs.jpeg8_decode(stream)
            assert np.abs(difference).max() <= 1, quality


def write_with_each_codec(folder: Path) -> None:
    """Only other programs write most of these."""
    shallow = photograph()[100:124, 200:232].copy()
    deep = shallow.astype("u2") * 16
    streams = {
        pydicom.uid.JPEGLSLossless: imagecodecs.jpegls_encode(deep),
        pydicom.uid.JPEG2000Lossless: imagecodecs.jpeg2k_encode(deep, codecformat="j2k"),
        pydicom.uid.JPEGLosslessSV1: imagecodecs.jpeg8_encode(deep, lossless=True, bitspersample=12),
        pydicom.uid.JPEGExtended12Bit: imagecodecs.jpeg8_encode(deep, bitspersample=12),
    }
    for syntax, stream in streams.items():
        write_dicom(folder / f"{syntax}.dcm", deep, 12, syntax, bytes(stream))
    for compression in ("RICE_1", "GZIP_2", "HCOMPRESS_1", "PLIO_1"):
        hdu = fits.CompImageHDU(deep.astype("i2"), compression_type=compression)
        fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(folder / f"{compression}.fits")
    for compression in ("zlib", "zstd", "packbits", "jpeg"):
        tifffile.imwrite(folder / f"{compression}.tif", shallow, compression=compression)
    for compression in ("group3", "group4"):
        Image.fromarray(shallow > shallow.mean()).save(folder / f"{compression}.tif", compression=compression)


def test_damage_crashes_no_codec(folder: Path) -> None:
    """Greyscope catches a codec's panic and refuses the file, so the reason for each refusal is what tells."""
    write_with_each_codec(folder)
    random = np.random.default_rng(1)
    inputs = []
    for path in sorted(folder.iterdir()):
        run(path, folder / "sound.tif")
        sound = np.fromfile(path, "u1")
        # Most of a small FITS file is the spaces and zeros that fill its blocks.
        places = np.flatnonzero((sound != ord(" ")) & (sound != 0))
        for copy in range(60):
            damaged = sound.copy()
            damaged[random.choice(places, 2)] = random.integers(0, 256, 2)
            inputs.append(f"{path.name}-{copy}.damaged")
            damaged.tofile(folder / inputs[-1])
    command = [BINARY, "run", *inputs, "-o", "out", "--format", "tif", "--device", "builtin", "--json"]
    done = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
    results = json.loads(done.stdout)["results"]
    errors = [result["error"] for result in results if result["error"]]
    assert len(results) == len(inputs) and errors
    crashes = [error for error in errors if "decoder crashed" in error]
    assert not crashes, crashes


def test_imagej_reads_the_results(folder):
    image = noise((2, 3, 2, 9, 7), "i2")
    metadata = {"axes": "TZCYX", "unit": "um", "spacing": 0.7, "finterval": 1.5, "tunit": "min"}
    tifffile.imwrite(folder / "stack.tif", image, imagej=True, resolution=(4, 5), metadata=metadata)
    run(folder / "stack.tif", folder / "out.tif", *DOUBLE)
    [found] = read_with_imagej(folder / "out.tif")
    assert found["shape"] == [2, 3, 2, 18, 14] and found["units"] == ["micron", "min"], found
    assert np.allclose(found["spacing"], [0.125, 0.1, 0.7, 1.5])
    assert np.array_equal(found["values"], doubled(image).ravel())


def test_imagej_and_tifffile_both_find_the_axes_in_any_order(folder: Path) -> None:
    image = noise((2, 3, 4, 9, 7), "u2")
    orders = ["TCZYX", "CTZYX", "ZTCYX"]
    for axes in orders:
        metadata = {"axes": axes, "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.4, "PhysicalSizeZ": 3}
        tifffile.imwrite(folder / "in.ome.tif", image, photometric="minisblack", metadata=metadata)
        run(folder / "in.ome.tif", folder / f"{axes}.tif")
        run(folder / f"{axes}.tif", folder / "again.ome.tif")
        for name in (f"{axes}.tif", "again.ome.tif"):
            with tifffile.TiffFile(folder / name) as file:
                assert file.series[0].axes == axes and np.array_equal(file.asarray(), image), name
    for axes, found in zip(orders, read_with_imagej(*(folder / f"{axes}.tif" for axes in orders)), strict=True):
        expected = image.transpose([axes.index(axis) for axis in "TZCYX"])
        assert found["shape"] == list(expected.shape) and np.array_equal(found["values"], expected.ravel()), axes
        assert np.allclose(found["spacing"][:3], [0.2, 0.4, 3]) and found["units"][0] == "micron", axes


def test_imagej_reads_a_deflated_stack(folder: Path) -> None:
    image = noise((2, 5, 7), "u2")
    tifffile.imwrite(folder / "in.tif", image, imagej=True, metadata={"axes": "ZYX"})
    run(folder / "in.tif", folder / "out.tif", "--compress", "deflate")
    [found] = read_with_imagej(folder / "out.tif")
    assert np.array_equal(found["values"], image.ravel())


def test_imagej_agrees_on_calibrated_values(folder):
    stored = np.array([[0, 1, 20, 200]], "u2")
    pairs = []
    for function in (0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11):
        coefficients = (0.5, 0.03, -2.0 if function == 9 else 2.0, 300.0, 0.001)
        count = {0: 2, 1: 3, 2: 4, 3: 5, 7: 4, 9: 3, 10: 4, 11: 3}.get(function, 2)
        lines = "".join(f"c{index}={value}\n" for index, value in enumerate(coefficients[:count]))
        pairs += [folder / f"{function}.tif", folder / f"{function}-out.tif"]
        tifffile.imwrite(
            pairs[-2], stored, description=f"ImageJ=1.53t\ncf={function}\n{lines}vunit=OD\n", metadata=None
        )
        run(*pairs[-2:])
    found = read_with_imagej(*pairs)
    for path, before, after in zip(pairs[::2], found[::2], found[1::2], strict=True):
        assert np.allclose(after["values"], before["values"], rtol=1e-5, atol=1e-30), (path.name, before, after)


tests = [test for name, test in list(globals().items()) if name.startswith("test_")]
for test in tests:
    with tempfile.TemporaryDirectory() as folder:
        test(Path(folder))
print(f"{len(tests)} passed, 0 failed")
