"""Times the Python package and other libraries from a NumPy array to a new one, so every transfer counts.

It needs the package, tifffile, opencv-python-headless, pyclesperanto and pyclesperanto-opencl, and for `gpu` CuPy.
`copy` is the transfers alone: the input to the device's memory, and as much as the result back into a new array.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from page_peers import taps
from pages import UPSCALES, page
from pages import WORKLOADS as PAGE_WORKLOADS
from stacks import WORKLOADS as VOLUME_WORKLOADS
from stacks import volume
from table import Call, Calls, Image, Peer, Workload, argument_parser, no_wait, run

ON_PAGES = ["scale-up2", "gaussian 2", "box 15", "unsharp 2", "median 1", "median 2", "erode 7", "bilateral 2", "chain"]
ON_VOLUMES = ["gaussian 3D", "median 3D"]
# This one shows what a call costs by itself.
SMALL = "64 x 64"
STEPS = {family: steps for family, _, steps in PAGE_WORKLOADS if family in ON_PAGES}
STEPS |= {family: steps for family, _, steps, _ in VOLUME_WORKLOADS if family in ON_VOLUMES}
STEPS[SMALL] = STEPS["gaussian 2"]

Filters = dict[str, Callable[[Any], Any]]


def with_transfers(
    image: Image, filters: Filters, upload: Callable[[Any], Any], download: Callable[[Any], Any]
) -> Calls:
    def call(family: str) -> Any:
        return download(filters[family](upload(image)))

    filters[SMALL] = filters["gaussian 2"]
    return {family: partial(call, family) for family in filters}, no_wait


def opencv(image: Image, on_device: bool = False) -> Calls:
    import cv2

    cv2.ocl.setUseOpenCL(on_device)
    if on_device and not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV found no OpenCL device")
    edge = cv2.BORDER_REPLICATE

    def blur(x: Any, sigma: float) -> Any:
        return cv2.GaussianBlur(x, (taps(sigma),) * 2, sigma, borderType=edge)

    def double(x: Any) -> Any:
        return cv2.resize(x, None, fx=2, fy=2)

    def unsharp(x: Any) -> Any:
        blurred = blur(x, 2)
        return cv2.addWeighted(x, 2, blurred, -1, 0, blurred)

    def blur_volume(x: Any) -> Any:
        between = np.empty_like(x)
        for source, target in zip(x, between, strict=True):
            cv2.GaussianBlur(source, (taps(2),) * 2, 2, target, borderType=edge)
        bell = cv2.getGaussianKernel(taps(1), 1, cv2.CV_32F)
        return cv2.sepFilter2D(between.reshape(len(x), -1), -1, np.ones(1, np.float32), bell, borderType=edge)

    filters: Filters = {
        "scale-up2": double,
        "gaussian 2": lambda x: blur(x, 2),
        "box 15": lambda x: cv2.blur(x, (31, 31), borderType=edge),
        "unsharp 2": unsharp,
        "median 1": lambda x: cv2.medianBlur(x, 3),
        "median 2": lambda x: cv2.medianBlur(x, 5),
        "erode 7": lambda x: cv2.erode(x, np.ones((15, 15), np.uint8), borderType=edge),
        "bilateral 2": lambda x: cv2.bilateralFilter(x, 9, 0.1, 2, borderType=edge),
        "chain": lambda x: unsharp(double(blur(cv2.medianBlur(x, 3), 1))),
    }
    if on_device:
        return with_transfers(image, filters, cv2.UMat, cv2.UMat.get)
    return with_transfers(image, filters | {"gaussian 3D": blur_volume}, np.asarray, np.asarray)


def opencv_opencl(image: Image) -> Calls:
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU:")
    return opencv(image, on_device=True)


def clesperanto(image: Image) -> Calls:
    import pyclesperanto as cle

    cle.select_device(device_type=os.environ["PEERS_ON"])

    def like(x: Any, scale: int = 1) -> Any:
        return cle.create([scale * length for length in x.shape], dtype=image.dtype)

    filters: Filters = {
        "scale-up2": lambda x: cle.scale(x, like(x, 2), factor_x=2, factor_y=2, centered=False, interpolate=True),
        "gaussian 2": lambda x: cle.gaussian_blur(x, like(x), sigma_x=2, sigma_y=2),
        "box 15": lambda x: cle.mean_filter(x, like(x), radius_x=15, radius_y=15, radius_z=0),
        "median 1": lambda x: cle.median(x, radius_x=1, radius_y=1, radius_z=0),
        "median 2": lambda x: cle.median(x, radius_x=2, radius_y=2, radius_z=0),
        "erode 7": lambda x: cle.minimum_filter(x, radius_x=7, radius_y=7, radius_z=0),
        "gaussian 3D": lambda x: cle.gaussian_blur(x, like(x), sigma_x=2, sigma_y=2, sigma_z=1),
        "median 3D": lambda x: cle.median(x, radius_x=1, radius_y=1, radius_z=1),
    }
    return with_transfers(image, filters, cle.push, cle.pull)


def cupy(image: Image) -> Calls:
    import cupy as cp
    from cupyx.scipy import ndimage as nd

    blur = partial(nd.gaussian_filter, mode="nearest")
    median = partial(nd.median_filter, mode="nearest")
    double = partial(nd.zoom, zoom=2, order=1, mode="nearest", grid_mode=True)
    sharpen = cp.ElementwiseKernel("T x, float32 blurred", "T y", "y = min(max(2.f * x - blurred, 0.f), 65535.f)")

    def unsharp(x: Any) -> Any:
        return sharpen(x, blur(x, 2, output=cp.float32))

    filters: Filters = {
        "scale-up2": double,
        "gaussian 2": lambda x: blur(x, 2),
        "box 15": lambda x: nd.uniform_filter(x, 31, mode="nearest"),
        "unsharp 2": unsharp,
        "median 1": lambda x: median(x, 3),
        "median 2": lambda x: median(x, 5),
        "erode 7": lambda x: nd.minimum_filter(x, 15, mode="nearest"),
        "chain": lambda x: unsharp(double(blur(median(x, 3), 1))),
        "gaussian 3D": lambda x: blur(x, (1, 2, 2)),
        "median 3D": lambda x: median(x, 3),
    }
    return with_transfers(image, filters, cp.asarray, cp.asnumpy)


def copy(image: Image) -> Calls:
    results = {growth: np.ones(growth * image.size, image.dtype) for growth in (1, 4)}
    transfer: Callable[[Any], object]
    if os.environ["PEERS_ON"] == "gpu":
        import cupy as cp

        results = {growth: cp.asarray(result) for growth, result in results.items()}

        def transfer(result: Any) -> object:
            return cp.asarray(image), cp.asnumpy(result)
    else:
        cores = len(os.sched_getaffinity(0))
        pool = ThreadPoolExecutor(cores)
        held = np.ones_like(image)

        def transfer(result: Any) -> object:
            for target, source in ((held, image), (np.empty_like(result), result)):
                list(pool.map(np.copyto, np.array_split(target, cores), np.array_split(source, cores)))
            return None

    return {family: partial(transfer, results[4 if family in UPSCALES else 1]) for family in STEPS}, no_wait


def greyscope(image: Image) -> Calls:
    import warnings

    from greyscope import NoticeWarning, run

    warnings.simplefilter("ignore", NoticeWarning)
    on = os.environ["PEERS_ON"]
    calls: dict[str, Call] = {
        family: partial(run, image, *steps, device=on, fallback=False) for family, steps in STEPS.items()
    }
    return calls, no_wait


PEERS: dict[str, list[Peer]] = {"gpu": [cupy, opencv, opencv_opencl, clesperanto], "cpu": [opencv, clesperanto]}


def main() -> bool:
    parser = argument_parser(__doc__)
    parser.add_argument("--side", type=int, help="of a page's result: 5454 on gpu, 3410 on cpu")
    arguments = parser.parse_args()
    side = arguments.side or {"gpu": 5454, "cpu": 3410}[arguments.on]
    workloads = []
    for family, sample_type, steps in PAGE_WORKLOADS:
        if family in ON_PAGES:
            own_side = side // 2 if family in UPSCALES else side
            name = f"{own_side}-{sample_type}.tif"
            workloads.append(Workload(family, sample_type, steps, name, partial(page, own_side, sample_type)))
    for family, sample_type, steps, _ in VOLUME_WORKLOADS:
        if family in ON_VOLUMES:
            make_input = partial(volume, (32, side // 5, side // 5), sample_type)
            workloads.append(Workload(family, sample_type, steps, f"volume-{sample_type}.tif", make_input))
    workloads.append(Workload(SMALL, "u16", STEPS[SMALL], "small.tif", partial(page, 64, "u16"), is_scored=False))
    return run(arguments, workloads, [*PEERS[arguments.on], copy, greyscope])


if __name__ == "__main__":
    sys.exit(main())
