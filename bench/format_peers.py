"""format_peers.py INPUT OUTPUT: the job of formats.py, as a careful user would write it with the usual libraries.

Only the libraries for the input's format are imported, since the time of that counts.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter


def blur(stack: ArrayLike) -> NDArray[np.uint16]:
    pages = np.asarray(stack)
    result = np.empty(pages.shape, np.uint16)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda page, output: gaussian_filter(page, 2, output=output, mode="nearest"), pages, result))
    return result


def with_mrcfile(source: str, target: str) -> None:
    import mrcfile

    with mrcfile.mmap(source) as file:
        mrcfile.write(target, blur(file.data))


def with_nibabel(source: str, target: str) -> None:
    from nibabel.nifti1 import Nifti1Image

    image = Nifti1Image.from_filename(source)
    result = blur(np.asarray(image.dataobj).T).T
    Nifti1Image(result, image.affine).to_filename(target)  # type: ignore[no-untyped-call]


def with_dask(source: str, target: str) -> None:
    """It writes no pyramid, so it does less than Greyscope."""
    from dask.array.core import from_zarr
    from zarr.codecs import BloscCodec

    stack = from_zarr(source, "0")
    result = stack.map_overlap(gaussian_filter, {1: 8, 2: 8}, "nearest", sigma=(0, 2, 2), dtype=stack.dtype)
    result.to_zarr(target, compressors=BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"))


def with_czifile(source: str, target: str) -> None:
    import czifile
    import tifffile

    tifffile.imwrite(target, blur(czifile.imread(source).squeeze()))


def with_liffile(source: str, target: str) -> None:
    import liffile
    import tifffile

    tifffile.imwrite(target, blur(liffile.imread(source)))


def with_nd2(source: str, target: str) -> None:
    import nd2
    import tifffile

    tifffile.imwrite(target, blur(nd2.imread(source)))


PEERS = {
    "mrc": with_mrcfile,
    "nii": with_nibabel,
    "zarr": with_dask,
    "czi": with_czifile,
    "lif": with_liffile,
    "nd2": with_nd2,
}
PEERS[sys.argv[1].removesuffix(".gz").rsplit(".")[-1]](*sys.argv[1:])
