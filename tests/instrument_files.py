"""instrument_files.py BINARY PATH...: Greyscope must find the same values, axes and pixel sizes in these files, and in
those within these folders, as nd2, czifile, liffile, mrcfile, nibabel and zarr-python do."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import czifile
import liffile
import mrcfile
import nd2
import nibabel
import numpy as np
import tifffile
import zarr

MICROMETRES = {"m": 1e6, "mm": 1e3, "µm": 1.0, "nm": 1e-3, "Å": 1e-4}
MICROMETRES |= {"meter": 1e6, "millimeter": 1e3, "micrometer": 1.0, "micron": 1.0, "nanometer": 1e-3, "angstrom": 1e-4}
BGR_WEIGHTS = [0.0722, 0.7152, 0.2126]


@dataclass
class Expected:
    # Its axes are T, C, Z, Y and X.
    values: np.ndarray
    # In micrometres, by the axis's letter.
    spacing: dict[str, float]
    # Colour becomes luma, which is rounded.
    tolerance: float = 0


def as_tczyx(values: np.ndarray, axes: str) -> np.ndarray:
    """Any other axis must have a length of 1."""
    values = values.squeeze(tuple(index for index, axis in enumerate(axes) if axis not in "TCZYX"))
    present = [axis for axis in axes if axis in "TCZYX"]
    absent = [axis for axis in "TCZYX" if axis not in present]
    return values.reshape(values.shape + (1,) * len(absent)).transpose([(present + absent).index(a) for a in "TCZYX"])


def read_nd2(path: Path) -> Iterator[Expected]:
    with nd2.ND2File(path) as file:
        values, axes = file.asarray(), "".join(file.sizes)
        for position in np.split(values, file.sizes["P"], axes.index("P")) if "P" in axes else [values]:
            yield Expected(as_tczyx(position, axes), dict(zip("xyz", file.voxel_size(), strict=True)))


def read_czi(path: Path) -> Iterator[Expected]:
    """czifile decodes the tiles. Its own mosaic has all the scenes on one canvas, with the pyramid drawn over them."""
    with czifile.CziFile(path) as file:
        distances = file.metadata(raw=False)["ImageDocument"]["Metadata"].get("Scaling", {}).get("Items", {})
        spacing = {item["Id"].lower(): 1e6 * item["Value"] for item in distances.get("Distance", []) if item["Value"]}
        tiles = [entry for entry in file.subblock_directory if entry.shape == entry.stored_shape]
        scenes: dict[int, list[czifile.DirectoryEntryDV]] = {}
        for tile in sorted(tiles, key=lambda tile: tile.mosaic_index or 0):
            scenes.setdefault(dict(zip(tile.axes, tile.start, strict=True)).get("S", 0), []).append(tile)
        for _, tiles in sorted(scenes.items()):
            first = np.min([tile.start for tile in tiles], axis=0)
            values = np.zeros(np.max([np.add(tile.start, tile.shape) for tile in tiles], axis=0) - first)
            for tile in tiles:
                place = zip(tile.start - first, tile.shape, strict=True)
                values[tuple(slice(start, start + length) for start, length in place)] = tile.data_segment().data()
            is_colour = values.shape[-1] > 1
            # czifile gives colours as RGB.
            grey = values[..., 2::-1] @ BGR_WEIGHTS if is_colour else values[..., 0]
            yield Expected(as_tczyx(grey, tiles[0].axes[:-1]), spacing, 0.501 * is_colour)


def read_lif(path: Path) -> Iterator[Expected]:
    with liffile.LifFile(path) as file:
        for image in file.images:
            axes = "".join(image.dims).replace("λ", "C").replace("Λ", "C")
            steps = {axis: 1e6 * abs(places[1] - places[0]) for axis, places in image.coords.items() if axis in "XYZ"}
            # A section's rows run along Z.
            names = str.maketrans("YZ", "ZY") if axes.endswith("ZX") else {}
            spacing = {axis.translate(names).lower(): step for axis, step in steps.items()}
            yield Expected(as_tczyx(image.asarray(), axes.translate(names)), spacing)


def read_mrc(path: Path) -> Iterator[Expected]:
    with mrcfile.open(path, permissive=True) as file:
        # mrcfile gives the sizes along the cell's edges, which the file's axes may take in any order.
        sizes = [1e-4 * file.voxel_size.item()[edge - 1] for edge in file.header[["mapc", "mapr", "maps"]].item()]
        spacing = dict(zip("xy" if file.is_image_stack() else "xyz", sizes, strict=False))
        yield Expected(as_tczyx(file.data, "TZYX"[-file.data.ndim :]), spacing if sizes[0] else {})


def read_nifti(path: Path) -> Iterator[Expected]:
    image = nibabel.load(path)
    unit = image.header.get_xyzt_units()[0]
    sizes = [MICROMETRES.get(unit, 1e3) * size for size in image.header.get_zooms()]
    is_placed = unit != "unknown" or image.header["sform_code"] or image.header["qform_code"]
    values = image.get_fdata()
    yield Expected(as_tczyx(values, "XYZTC"[: values.ndim]), dict(zip("xyz", sizes, strict=False)) if is_placed else {})


def read_zarr(path: Path) -> Iterator[Expected]:
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        yield Expected(as_tczyx(node[...], "TCZYX"[-node.ndim :] if node.ndim > 3 else "ZYX"[-node.ndim :]), {})
        return
    described = node.attrs.get("ome", node.attrs)
    if "multiscales" in described:
        pyramid = described["multiscales"][0]
        level = pyramid["datasets"][0]
        scale = np.array(level["coordinateTransformations"][0]["scale"])
        scale = scale * pyramid.get("coordinateTransformations", [{"scale": 1}])[0]["scale"]
        axes = list(zip(pyramid["axes"], scale, strict=True))
        spacing = {a["name"].lower(): size * MICROMETRES[a["unit"]] for a, size in axes if a.get("unit") in MICROMETRES}
        yield Expected(as_tczyx(node[level["path"]][...], "".join(a["name"] for a, _ in axes).upper()), spacing)
        return
    parts = described.get("plate", {}).get("wells") or described.get("well", {}).get("images")
    names = [part["path"] for part in parts] if parts else sorted(filter(str.isdigit, node.group_keys()), key=int)
    for name in names:
        yield from read_zarr(path / name)


READERS: dict[str, Callable[[Path], Iterator[Expected]]] = {
    ".nd2": read_nd2,
    ".czi": read_czi,
    ".lif": read_lif,
    ".mrc": read_mrc,
    ".map": read_mrc,
    ".nii": read_nifti,
    ".zarr": read_zarr,
}


def reader_of(path: Path) -> Callable[[Path], Iterator[Expected]] | None:
    return READERS.get(Path(path.name.removesuffix(".gz")).suffix)


def greyscope(binary: Path, *arguments: str | Path) -> str:
    done = subprocess.run([binary, *arguments], check=False, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check(binary: Path, path: Path) -> None:
    read = reader_of(path)
    assert read, path
    described = json.loads(greyscope(binary, "info", path, "--json"))["images"]
    with tempfile.TemporaryDirectory() as folder:
        greyscope(binary, "run", path, "-o", Path(folder, "out.ome.tif"))
        with tifffile.TiffFile(Path(folder, "out.ome.tif")) as file:
            found = [as_tczyx(series.asarray(), series.axes) for series in file.series]
    for expected, values, image in zip(read(path), found, described, strict=True):
        assert values.shape == expected.values.shape, (values.shape, expected.values.shape)
        # Wider numbers than Greyscope's are rounded to f32.
        np.testing.assert_allclose(values, expected.values.astype("f4"), rtol=1e-7, atol=expected.tolerance)
        for axis, size in expected.spacing.items():
            if axis.upper() in image["axes"]:
                calibration = image["calibration"]
                np.testing.assert_allclose(calibration[axis] * MICROMETRES[calibration["unit"]], size, rtol=1e-5)


def files_in(path: Path) -> Iterator[Path]:
    if reader_of(path):
        yield path
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            yield from files_in(entry)


def main() -> None:
    paths = [file for path in sys.argv[2:] for file in files_in(Path(path))]
    failures = 0
    for path in paths:
        try:
            check(Path(sys.argv[1]), path)
        except (AssertionError, ValueError, TypeError, KeyError) as error:
            failures += 1
            print(f"{path}: {error!r}"[:600])
    print(f"{len(paths) - failures} passed, {failures} failed")
    sys.exit(failures > 0 or not paths)


if __name__ == "__main__":
    main()
