"""Each peer's fastest documented way to do each workload on a page that is already in its own memory.

Outputs are allocated beforehand wherever the peer allows it. Borders repeat the edge.
"""

import os
from typing import Any

import numpy as np
from table import Calls, Image, no_wait


def taps(sigma: float) -> int:
    return 2 * int(4 * sigma + 0.5) + 1


def opencv(image: Image, on_device: bool = False) -> Calls:
    import cv2

    cv2.ocl.setUseOpenCL(on_device)
    if on_device and not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV found no OpenCL device")
    hold: Any = cv2.UMat if on_device else np.array
    height, width = image.shape
    source, first, second, target = (hold(image) for _ in range(4))
    big, big2, big3 = (hold(np.ones((2 * height, 2 * width), image.dtype)) for _ in range(3))
    edge = cv2.BORDER_REPLICATE
    clahe = cv2.createCLAHE(2.0, (8, 8))

    def blur(x: Any, sigma: float, y: Any) -> Any:
        return cv2.GaussianBlur(x, (taps(sigma),) * 2, sigma, y, borderType=edge)

    def resize(x: Any, how: int) -> Any:
        return cv2.resize(x, (2 * width, 2 * height), big, interpolation=how)

    def unsharp(x: Any, scratch: Any, y: Any) -> Any:
        return cv2.addWeighted(x, 2, blur(x, 2, scratch), -1, 0, y)

    def sobel(dx: int, dy: int, y: Any) -> Any:
        return cv2.Sobel(source, cv2.CV_32F, dx, dy, y, borderType=edge)

    return {
        "scale-up2": lambda: resize(source, cv2.INTER_LINEAR),
        "bicubic x2": lambda: resize(source, cv2.INTER_CUBIC),
        # Its only Lanczos has 8 taps, and not 6.
        "lanczos3 x2": lambda: resize(source, cv2.INTER_LANCZOS4),
        "gaussian 2": lambda: blur(source, 2, target),
        "gaussian 10": lambda: blur(source, 10, target),
        "box 15": lambda: cv2.blur(source, (31, 31), target, borderType=edge),
        "unsharp 2": lambda: unsharp(source, first, target),
        "sobel": lambda: cv2.magnitude(sobel(1, 0, first), sobel(0, 1, second), target),
        "median 1": lambda: cv2.medianBlur(source, 3, target),
        "median 2": lambda: cv2.medianBlur(source, 5, target),
        "erode 7": lambda: cv2.erode(source, np.ones((15, 15), np.uint8), target, borderType=edge),
        "bilateral 2": lambda: cv2.bilateralFilter(source, 9, 0.1, 2, target, edge),
        "nl-means": lambda: cv2.fastNlMeansDenoising(source, target, 10, 5, 11),
        "clahe": lambda: clahe.apply(source, target),
        "chain": lambda: unsharp(
            resize(blur(cv2.medianBlur(source, 3, first), 1, second), cv2.INTER_LINEAR), big2, big3
        ),
    }, cv2.ocl.finish


def opencv_opencl(image: Image) -> Calls:
    """Where OpenCV has no OpenCL kernel for a case, it copies to the host and computes there."""
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU:")
    return opencv(image, on_device=True)


def libvips(image: Image) -> Calls:
    import pyvips

    pyvips.cache_set_max(0)
    source = pyvips.Image.new_from_array(image)
    return {
        "scale-up2": lambda: source.resize(2, kernel="linear").copy_memory(),
        "bicubic x2": lambda: source.resize(2, kernel="cubic").copy_memory(),
        "gaussian 2": lambda: source.gaussblur(2, min_ampl=0.001).copy_memory(),
        "median 1": lambda: source.median(3).copy_memory(),
        "median 7": lambda: source.median(15).copy_memory(),
    }, no_wait


def clesperanto(image: Image) -> Calls:
    import pyclesperanto as cle

    cle.select_device(device_type=os.environ["PEERS_ON"])
    cle.wait_for_kernel_to_finish(True)
    height, width = image.shape
    source, target = cle.push(image), cle.push(image)
    big = cle.create((2 * height, 2 * width), dtype=image.dtype)
    return {
        "scale-up2": lambda: cle.scale(source, big, factor_x=2, factor_y=2, centered=False, interpolate=True),
        "gaussian 2": lambda: cle.gaussian_blur(source, target, sigma_x=2, sigma_y=2),
        "gaussian 10": lambda: cle.gaussian_blur(source, target, sigma_x=10, sigma_y=10),
        "box 15": lambda: cle.mean_filter(source, target, radius_x=15, radius_y=15, radius_z=0),
        "sobel": lambda: cle.sobel(source, target),
        "median 1": lambda: cle.median(source, target, radius_x=1, radius_y=1, radius_z=0),
        "median 2": lambda: cle.median(source, target, radius_x=2, radius_y=2, radius_z=0),
        "erode 7": lambda: cle.minimum_filter(source, target, radius_x=7, radius_y=7, radius_z=0),
    }, no_wait


def cupy(image: Image) -> Calls:
    import cupy as cp
    from cupyx.scipy import ndimage as nd

    source, target = cp.asarray(image), cp.asarray(image)
    into = {"output": target, "mode": "nearest"}
    sharpen = cp.ElementwiseKernel("T x, float32 blurred", "T y", "y = min(max(2.f * x - blurred, 0.f), 65535.f)")

    def double(x: Any) -> Any:
        return nd.zoom(x, 2, order=1, mode="nearest", grid_mode=True)

    def unsharp(x: Any) -> Any:
        return sharpen(x, nd.gaussian_filter(x, 2, output=cp.float32, mode="nearest"))

    return {
        "scale-up2": lambda: double(source),
        "unsharp 2": lambda: unsharp(source),
        "chain": lambda: unsharp(double(nd.gaussian_filter(nd.median_filter(source, 3, **into), 1, mode="nearest"))),
        "gaussian 2": lambda: nd.gaussian_filter(source, 2, **into),
        "gaussian 10": lambda: nd.gaussian_filter(source, 10, **into),
        "box 15": lambda: nd.uniform_filter(source, 31, **into),
        "median 1": lambda: nd.median_filter(source, 3, **into),
        "median 2": lambda: nd.median_filter(source, 5, **into),
        "median 7": lambda: nd.median_filter(source, 15, **into),
        "erode 7": lambda: nd.minimum_filter(source, 15, **into),
    }, cp.cuda.runtime.deviceSynchronize


def pytorch(image: Image) -> Calls:
    import torch
    from torch.nn.functional import interpolate

    # It resizes only floats.
    source = torch.from_numpy(image.astype(np.float32)).cuda()[None, None]
    return {
        "scale-up2": lambda: interpolate(source, scale_factor=2, mode="bilinear"),
        "bicubic x2": lambda: interpolate(source, scale_factor=2, mode="bicubic"),
    }, torch.cuda.synchronize
