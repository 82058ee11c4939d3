"""NVIDIA Performance Primitives, the GPU vendor's own CUDA library, as a peer on one page."""

import ctypes as c
from typing import Any

import numpy as np
from page_peers import taps
from table import Call, Calls, Image


def struct(*kinds: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": [(f"f{i}", k) for i, k in enumerate(kinds)]})


def npp(image: Image) -> Calls:
    import cupy as cp

    libs = [c.CDLL(f"libnpp{part}.so") for part in ("ig", "if", "im")]
    pair, rect = struct(c.c_int, c.c_int), struct(*[c.c_int] * 4)
    p = cp.cuda.runtime.getDeviceProperties(0)
    context = struct(c.c_void_p, *[c.c_int] * 4, c.c_size_t, *[c.c_int] * 4)(
        None,
        0,
        p["multiProcessorCount"],
        p["maxThreadsPerMultiProcessor"],
        p["maxThreadsPerBlock"],
        p["sharedMemPerBlock"],
        p["major"],
        p["minor"],
        0,
        0,
    )
    kind = {"uint8": "8u", "uint16": "16u", "float32": "32f"}[image.dtype.name]
    height, width = image.shape
    size, origin, replicate = pair(width, height), pair(0, 0), 2
    source, first, target = (cp.asarray(image) for _ in range(3))
    big = cp.empty((2 * height, 2 * width), image.dtype)

    def call(name: str, *args: Any) -> None:
        symbol = f"nppi{name}_{kind}_C1R_Ctx"
        status = next(getattr(lib, symbol) for lib in libs if hasattr(lib, symbol))(*args, context)
        if status < 0:
            raise RuntimeError(f"{symbol}: {status}")

    def plane(x: Any) -> tuple[c.c_void_p, int]:
        return c.c_void_p(x.data.ptr), x.strides[0]

    def bordered(name: str, x: Any, y: Any, *args: Any) -> None:
        call(name, *plane(x), size, origin, *plane(y), size, *args, replicate)

    def resize(how: int) -> None:
        call(
            "Resize",
            *plane(source),
            size,
            rect(0, 0, width, height),
            *plane(big),
            pair(2 * width, 2 * height),
            rect(0, 0, 2 * width, 2 * height),
            how,
        )

    def gaussian(sigma: float) -> Call:
        n = taps(sigma)
        weights = np.exp(-0.5 * ((np.arange(n) - n // 2) / sigma) ** 2)
        weights = cp.asarray(weights / weights.sum(), cp.float32)

        def blur() -> None:
            pointer = plane(weights)[0]
            if kind == "32f":
                bordered("FilterRowBorder", source, first, pointer, n, n // 2)
                bordered("FilterColumnBorder", first, target, pointer, n, n // 2)
            else:
                bordered("FilterGaussAdvancedBorder", source, target, n, pointer)

        return blur

    def separable(name: str, r: int) -> None:
        bordered(name, source, first, pair(2 * r + 1, 1), pair(r, 0))
        bordered(name, first, target, pair(1, 2 * r + 1), pair(0, r))

    def median(r: int) -> None:
        inner, mask, need = pair(width - 2 * r, height - 2 * r), pair(2 * r + 1, 2 * r + 1), c.c_uint(0)
        call("FilterMedianGetBufferSize", inner, mask, c.byref(need))
        scratch = cp.empty(max(need.value, 1), cp.uint8)
        call("FilterMedian", *plane(source[r:, r:]), *plane(target), inner, mask, pair(r, r), plane(scratch)[0])

    def sobel() -> None:
        mask_3x3, norm_l2, unused = 200, 2, (None, 0)
        call(
            "GradientVectorSobelBorder",
            *plane(source),
            size,
            origin,
            *unused,
            *unused,
            *plane(target),
            *unused,
            size,
            mask_3x3,
            norm_l2,
            replicate,
        )

    return {
        "scale-up2": lambda: resize(2),
        "bicubic x2": lambda: resize(4),
        "lanczos3 x2": lambda: resize(16),
        "gaussian 2": gaussian(2),
        "gaussian 10": gaussian(10),
        "box 15": lambda: separable("FilterBoxBorder", 15),
        "sobel": sobel,
        "median 1": lambda: median(1),
        "median 2": lambda: median(2),
        "median 7": lambda: median(7),
        "erode 7": lambda: separable("FilterMinBorder", 7),
        "bilateral 2": lambda: bordered(
            "FilterBilateralGaussBorder", source, target, 4, 1, c.c_float(0.01), c.c_float(4)
        ),
    }, cp.cuda.runtime.deviceSynchronize
