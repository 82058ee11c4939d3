"""Each peer's fastest documented way to do each workload on a volume that is already in its own memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from table import Call, Calls, Image, no_wait

ITERATIONS = 10
CLIP = 3 * 1.4826


def widefield_psf() -> Image:
    """A double cone of 33 x 65 x 65."""
    z, y, x = np.ogrid[-16:17, -32:33, -32:33]
    width = 1.5**2 + (0.8 * z) ** 2
    psf = np.exp(-(x * x + y * y) / (2 * width)) / width
    return np.asarray(psf / psf.sum(), np.float32)


def richardson_lucy(arrays: Any, fft: Any, image: Any) -> Call:
    """The lean form: real transforms, fast sizes, padding of half the PSF, and spectra made beforehand."""
    from scipy.fft import next_fast_len, set_workers

    psf = arrays.asarray(widefield_psf())
    shape = [next_fast_len(length + reach // 2, real=True) for length, reach in zip(image.shape, psf.shape)]
    forward = fft.rfftn(psf, shape)
    backward = forward.conj()
    seen = arrays.pad(image, [(0, padded - length) for padded, length in zip(shape, image.shape)], "edge")

    def blurred(values: Any, by: Any) -> Any:
        spectrum = fft.rfftn(values)
        spectrum *= by
        return fft.irfftn(spectrum, shape)

    def iterate() -> None:
        with set_workers(-1):
            guess = seen.copy()
            for _ in range(ITERATIONS):
                ratio = blurred(guess, forward)
                guess *= blurred(arrays.divide(seen, ratio, out=ratio), backward)

    return iterate


def with_arrays(arrays: Any, ndimage: Any, fft: Any, image: Image) -> dict[str, Call]:
    source, target = arrays.asarray(image), arrays.array(image)
    into = {"output": target, "mode": "nearest"}
    # It is prepared in the run that warms up.
    deconvolution = cache(lambda: richardson_lucy(arrays, fft, source))

    def clipped_mean() -> Any:
        distance = arrays.abs(source - arrays.median(source, 0))
        kept = distance <= CLIP * arrays.median(distance, 0)
        return (source * kept).sum(0) / kept.sum(0)

    return {
        "gaussian 3D": lambda: ndimage.gaussian_filter(source, (1, 2, 2), **into),
        "median 3D": lambda: ndimage.median_filter(source, 3, **into),
        "erode 3D": lambda: ndimage.minimum_filter(source, (5, 11, 11), **into),
        "max": lambda: source.max(0),
        "median-of": lambda: arrays.median(source, 0),
        "clipped-mean": clipped_mean,
        "deconvolve": lambda: deconvolution()(),
    }


def cupy(image: Image) -> Calls:
    import cupy
    from cupyx.scipy import fft, ndimage

    return with_arrays(cupy, ndimage, fft, image), cupy.cuda.runtime.deviceSynchronize


def scipy(image: Image) -> Calls:
    from scipy import fft, ndimage

    return with_arrays(np, ndimage, fft, image), no_wait


def pytorch(image: Image) -> Calls:
    import torch

    source = torch.as_tensor(image.astype(np.int16) if image.dtype == np.uint16 else image).cuda()

    def clipped_mean() -> Any:
        distance = (source - source.median(0).values).abs_()
        kept = distance <= CLIP * distance.median(0).values
        return (source * kept).sum(0) / kept.sum(0)

    calls = {"max": lambda: source.amax(0), "median-of": lambda: source.median(0), "clipped-mean": clipped_mean}
    return calls, torch.cuda.synchronize


def opencv(image: Image) -> Calls:
    """Page by page, and then along the depth with each page as one row."""
    import cv2

    cv2.setNumThreads(1)
    between, target = np.empty_like(image), np.empty_like(image)
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    edge = cv2.BORDER_REPLICATE
    one, bell = np.ones(1, np.float32), cv2.getGaussianKernel(9, 1, cv2.CV_32F)

    def twice(in_plane: Callable[[Image, Image], object], in_depth: Callable[[Image, Image], object]) -> None:
        list(pool.map(in_plane, image, between))
        list(pool.map(in_depth, between.swapaxes(0, 1), target.swapaxes(0, 1)))

    def blur() -> None:
        twice(
            lambda source, result: cv2.GaussianBlur(source, (17, 17), 2, result, borderType=edge),
            lambda source, result: cv2.sepFilter2D(source, -1, one, bell, result, borderType=edge),
        )

    def erode() -> None:
        twice(
            lambda source, result: cv2.erode(source, np.ones((11, 11), np.uint8), result, borderType=edge),
            lambda source, result: cv2.erode(source, np.ones((5, 1), np.uint8), result, borderType=edge),
        )

    return {"gaussian 3D": blur, "erode 3D": erode}, no_wait


def clesperanto(image: Image) -> Calls:
    import pyclesperanto as cle

    cle.select_device(device_type=os.environ["PEERS_ON"])
    cle.wait_for_kernel_to_finish(True)
    source, target, page = cle.push(image), cle.push(image), cle.push(image[0])
    return {
        "gaussian 3D": lambda: cle.gaussian_blur(source, target, sigma_x=2, sigma_y=2, sigma_z=1),
        "median 3D": lambda: cle.median(source, target, radius_x=1, radius_y=1, radius_z=1),
        "erode 3D": lambda: cle.minimum_filter(source, target, radius_x=5, radius_y=5, radius_z=2),
        "max": lambda: cle.maximum_z_projection(source, page),
    }, no_wait
