"""volume_readers.py BINARY: files from mrcfile, nibabel and zarr-python go through Greyscope, and the same libraries must find the
right values and geometry in what it writes."""

import io
import json
import sys
import tempfile
from pathlib import Path

import mrcfile
import nibabel
import numcodecs
import numpy as np
import tifffile
import zarr
from instrument_files import check, greyscope
from scipy import ndimage
from scipy.spatial.transform import Rotation

BINARY = Path(sys.argv[1]).resolve()
RANDOM = np.random.default_rng(1)
MOVES = [
    ["select:z=3..14"],
    ["bin:factor=2"],
    ["resize:scale=1.5,z=2,filter=bilinear"],
    ["reslice"],
    ["reslice:from=left", "bin:factor=2"],
]
MIRRORS = [["rotate:degrees=90"], ["flip", "reslice"]]


def run(source: Path, target: Path, *steps: str) -> None:
    options = [f"--step={step}" for step in steps]
    greyscope(BINARY, "run", source, "-o", target, "--device", "builtin", "--overwrite", *options)


def noise(shape: tuple[int, ...], kind: str) -> np.ndarray:
    return RANDOM.integers(0 if "u" in kind else -100, 100, shape).astype(kind)


def blob() -> np.ndarray:
    z, y, x = np.indices((16, 20, 24))
    return np.exp(-((z - 8) ** 2 + (y - 8.5) ** 2 + (x - 14) ** 2) / 4).astype("f4")


def test_mrc_keeps_values_and_is_valid(folder: Path) -> None:
    for kind in ("i1", "i2", ">i2", "u2", "f2", "f4", ">f4"):
        for shape in ((5, 8), (42, 3, 112), (2, 3, 5, 7)):
            values = noise(shape, kind)
            mrcfile.write(folder / "in.mrc", values, overwrite=True, voxel_size=(1.5, 2, 3))
            check(BINARY, folder / "in.mrc")
            run(folder / "in.mrc", folder / "out.mrc")
            report = io.StringIO()
            assert mrcfile.validate(folder / "out.mrc", report), report.getvalue()
            with mrcfile.open(folder / "out.mrc") as file:
                assert np.array_equal(file.data, values) and file.voxel_size.item()[:2] == (1.5, 2)
                assert len(shape) == 2 or file.voxel_size.z == 3


def centre_of_map(path: Path) -> np.ndarray:
    """Along the cell's edges, in ångströms."""
    with mrcfile.open(path) as file:
        edges = np.array(file.header[["mapc", "mapr", "maps"]].item()) - 1
        centre = np.zeros(3)
        centre[edges] = np.add(ndimage.center_of_mass(file.data)[::-1], file.nstart.item())
        return centre * file.voxel_size.item() + file.header.origin.item()


def test_a_map_stays_in_place(folder: Path) -> None:
    for starts, origin in (((-4, 6, 10), (0, 0, 0)), ((0, 0, 0), (1.25, -30, 7))):
        with mrcfile.new(folder / "in.mrc", blob(), overwrite=True) as file:
            file.voxel_size = (1.5, 2, 3)
            file.nstart = starts
            file.header.origin = origin
        for steps in MOVES:
            run(folder / "in.mrc", folder / "out.mrc", *steps)
            assert np.allclose(centre_of_map(folder / "out.mrc"), centre_of_map(folder / "in.mrc"), atol=0.03), steps


def test_nifti_keeps_values(folder: Path) -> None:
    cases = [(kind, (7, 5, 3)) for kind in ("u1", "i1", "i2", "u2", "i4", "f4", "f8")]
    cases += [("i2", shape) for shape in ((7, 5), (7, 5, 3, 2), (7, 5, 3, 2, 4), (40000, 15))]
    for kind, shape in cases:
        values = noise(shape, kind)
        image = (nibabel.Nifti2Image if shape[0] > 32767 else nibabel.Nifti1Image)(values, np.diag([2, 3, 4, 1]))
        image.to_filename(folder / "in.nii")
        check(BINARY, folder / "in.nii")
        for name in ("out.nii", "out.nii.gz"):
            run(folder / "in.nii", folder / name)
            found = nibabel.load(folder / name)
            assert np.array_equal(found.get_fdata(), values) and np.array_equal(found.affine, image.affine), shape


def test_a_scan_stays_in_place_in_both_its_spaces(folder: Path) -> None:
    def centres(path: Path) -> list[np.ndarray]:
        image = nibabel.load(path)
        centre = [*ndimage.center_of_mass(image.get_fdata()), 1]
        return [image.get_qform() @ centre, image.get_sform() @ centre]

    image = nibabel.Nifti1Image(blob().T, None)
    rigid, sheared = (
        nibabel.affines.from_matvec(Rotation.random(rng=seed).as_matrix() * [-1, 2, 3]) for seed in (1, 2)
    )
    rigid[:3, 3] = [10, -20, 30]
    sheared[0, 1] += 0.3
    image.set_qform(rigid, "scanner")
    image.set_sform(sheared, "mni")
    image.to_filename(folder / "in.nii")
    for steps in MOVES + MIRRORS:
        run(folder / "in.nii", folder / "out.nii", *steps)
        assert np.allclose(centres(folder / "out.nii"), centres(folder / "in.nii"), atol=0.03), steps
        header = nibabel.load(folder / "out.nii").header
        assert (header["qform_code"], header["sform_code"]) == (1, 4)


def write_image(group: zarr.Group, values: np.ndarray, axes: str, **storage: object) -> None:
    kinds = {"t": ("time", "second"), "c": ("channel", None)}
    described = [dict(zip(("name", "type", "unit"), (axis, *kinds.get(axis, ("space", "nanometer"))))) for axis in axes]
    scale = {"type": "scale", "scale": list(range(1, len(axes) + 1))}
    ome = {"multiscales": [{"axes": described, "datasets": [{"path": "s0", "coordinateTransformations": [scale]}]}]}
    group.attrs.update({"ome": ome} if group.metadata.zarr_format == 3 else ome)
    group.create_array("s0", shape=values.shape, dtype=values.dtype, **storage)[...] = values


def test_zarr_is_read_however_it_is_stored(folder: Path) -> None:
    codecs = zarr.codecs
    cases = [
        (2, "u2", {"compressors": numcodecs.Blosc("lz4", shuffle=1)}),
        (2, ">i2", {"compressors": numcodecs.Blosc("zstd", shuffle=2)}),
        (2, "u1", {"compressors": numcodecs.Blosc("blosclz")}),
        (2, "f8", {"compressors": numcodecs.Zlib()}),
        (2, "i1", {"compressors": numcodecs.GZip()}),
        (2, "u4", {"compressors": numcodecs.Zstd()}),
        (3, "f2", {"compressors": None}),
        (3, "f4", {"compressors": codecs.GzipCodec()}),
        (3, "u2", {"compressors": codecs.ZstdCodec(), "shards": (1, 2, 4, 16, 32)}),
        (3, "i2", {"compressors": codecs.BloscCodec(), "shards": (2, 1, 2, 8, 16)}),
    ]
    for number, (version, kind, storage) in enumerate(cases):
        values = noise((2, 3, 5, 21, 35), kind)
        # Chunks that hold only the fill value are left out.
        values[1, :2, :4, :16] = 0
        group = zarr.create_group(folder / f"{number}.zarr", zarr_format=version)
        write_image(group, values, "tczyx", chunks=(1, 1, 2, 8, 16), **storage)
        check(BINARY, folder / f"{number}.zarr")
    write_image(zarr.create_group(folder / "last.zarr"), noise((9, 11, 3), "u2"), "yxc", chunks=(4, 5, 2))
    check(BINARY, folder / "last.zarr")


def test_a_plate_has_an_image_for_each_field(folder: Path) -> None:
    plate = zarr.create_group(folder / "in.zarr")
    plate.attrs["ome"] = {"plate": {"wells": [{"path": "A/1"}, {"path": "B/3"}]}}
    for name in ("A/1", "B/3"):
        well = plate.create_group(name, attributes={"ome": {"well": {"images": [{"path": "0"}, {"path": "1"}]}}})
        for field in "01":
            write_image(well.create_group(field), noise((2, 6, 7), "u2"), "cyx")
    run(folder / "in.zarr", folder / "out.zarr")
    for name in ("in.zarr", "out.zarr"):
        check(BINARY, folder / name)
        images = json.loads(greyscope(BINARY, "info", folder / name, "--json"))["images"]
        assert [image["name"] for image in images] == ["A/1/0", "A/1/1", "B/3/0", "B/3/1"]
    assert np.array_equal(zarr.open(folder / "out.zarr/3/0")[...], plate["B/3/1/s0"][...])


def test_each_level_of_the_pyramid_is_half_of_the_one_before(folder: Path) -> None:
    for kind, shape, axes in (("u2", (2, 2077, 1101), "CYX"), ("f4", (7, 3, 301, 270), "TZYX")):
        values = noise(shape, kind)
        if kind == "f4":
            values[..., 5, 4:9] = np.nan
        tifffile.imwrite(folder / "in.ome.tif", values, photometric="minisblack", metadata={"axes": axes})
        run(folder / "in.ome.tif", folder / "out.zarr")
        group = zarr.open_group(folder / "out.zarr", mode="r")
        for level in group.attrs["ome"]["multiscales"][0]["datasets"]:
            assert np.allclose(group[level["path"]][...], values, equal_nan=True), level
            longer_side = max(values.shape[-2:])
            margins = [(0, 0)] * (values.ndim - 2) + [(0, length % 2) for length in values.shape[-2:]]
            even = np.pad(values.astype("f8"), margins, "edge")
            values = np.nanmean([even[..., y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)
            values = values if kind == "f4" else values.round()
        assert 128 < longer_side <= 256


def test_tifffile_reads_tiles_and_compression(folder: Path) -> None:
    for kind in ("u1", "i2", "f4"):
        values = noise((2, 3, 530, 601), kind)
        tifffile.imwrite(folder / "in.ome.tif", values, photometric="minisblack", metadata={"axes": "CZYX"})
        for options in (["--tiled"], ["--compress=deflate"], ["--tiled", "--compress=zstd"]):
            greyscope(BINARY, "run", folder / "in.ome.tif", "-o", folder / "out.tif", "--overwrite", *options)
            with tifffile.TiffFile(folder / "out.tif") as file:
                assert np.array_equal(file.asarray(), values) and file.pages[0].is_tiled == ("--tiled" in options)


tests = [test for name, test in list(globals().items()) if name.startswith("test_")]
for test in tests:
    with tempfile.TemporaryDirectory() as folder:
        test(Path(folder))
print(f"{len(tests)} passed, 0 failed")
