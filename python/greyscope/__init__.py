"""Upscales and filters greyscale images with OpenCL, on the device you pick.

>>> smooth = greyscope.run(stack, "median:radius=1,z=1", "scale-up2", axes="ZYX")
"""

import atexit
import os
import sys
import warnings
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._axes import Axes, whole
from ._job import Job, Layout
from ._messages import Error, FallbackWarning, NoticeWarning, UsageError
from ._request import Request, code_of_result

__all__ = ["Device", "Error", "FallbackWarning", "NoticeWarning", "UsageError", "devices", "run"]
__version__ = _native.VERSION

atexit.register(_native.prepare_for_exit)


class _DaskArray(Protocol):
    """It is told by its form, so that the hints hold without Dask."""

    @property
    def numblocks(self) -> Any: ...


_Lazy = TypeVar("_Lazy", bound=_DaskArray)


@overload
def run(
    array: _Lazy,
    /,
    *steps: str | os.PathLike[str],
    axes: str | None = ...,
    device: str = ...,
    dtype: DTypeLike | None = ...,
    fallback: bool = ...,
    memory: int | None = ...,
    timeout: float | None = ...,
) -> _Lazy: ...
@overload
def run(
    array: ArrayLike,
    /,
    *steps: str | os.PathLike[str],
    axes: str | None = ...,
    device: str = ...,
    dtype: DTypeLike | None = ...,
    fallback: bool = ...,
    memory: int | None = ...,
    timeout: float | None = ...,
) -> NDArray[Any]: ...
def run(
    array: Any,
    /,
    *steps: str | os.PathLike[str],
    axes: str | None = None,
    device: str = "auto",
    dtype: DTypeLike | None = None,
    fallback: bool = True,
    memory: int | None = None,
    timeout: float | None = None,
) -> Any:
    """Runs steps on an array, and returns a new one. A Dask array gives a lazy one.

    Args:
        array: Real numbers, with any strides and byte order. NaN and masked values are missing pixels.
        steps: Each is `name` or `name:key=value,key=value`, or the `pathlib.Path` of a recipe file.
        axes: A letter for each of the array's axes, in any order: T, C, Z, Y and X, or I for pages with no stated
            meaning. By default it is "YX" or "IYX". An axis of pages that a step cuts down to one is dropped.
        device: "auto", "gpu", "cpu", "builtin", a device's id, or part of its name.
        dtype: Converts the result by value, without scaling, to uint8, uint16, int16 or float32.
        fallback: Whether the work may go to another device when this one fails.
        memory: Bounds the device's buffers and each block of the image, in bytes.
        timeout: How long a device may go without progress, in seconds. By default it is 30.

    Raises:
        UsageError: A step, an axis or an option is wrong.
        Error: The steps cannot be run on this array, or no device could run them.

    Warns:
        FallbackWarning: The work went to another device.
        NoticeWarning: Pixels were clipped, values were rounded, or the like.
    """
    code = None if dtype is None else code_of_result(dtype)
    duration = None if timeout is None else timedelta(seconds=timeout)
    request = Request(steps, os.getcwd(), device, code, bool(fallback), memory, duration)
    if _is_dask_array(array):
        from ._lazy import run_lazily

        result, told = run_lazily(array, axes, request)
    else:
        result, told = _run_now(array, axes, request)
    for warning in told:
        warnings.warn(warning, stacklevel=2)
    return result


def _is_dask_array(array: object) -> bool:
    """Dask is optional and slow to import, and whoever has one of its arrays has imported it."""
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def _run_now(given: ArrayLike, axes: str | None, request: Request) -> tuple[Any, list[NoticeWarning]]:
    array = np.asanyarray(given)
    is_masked = isinstance(array, np.ma.MaskedArray)
    if not is_masked:
        array = np.asarray(array)
    job = Job(Layout(Axes.of_array(array.shape, axes), array.shape, array.dtype, is_masked), array.__getitem__, request)
    return job.compute(whole(job.native.extent)), job.report()


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    kind: Literal["gpu", "cpu", "accelerator", "builtin"]
    platform: str
    version: str
    reason: str | None
    """Why it cannot run the steps, if it cannot."""

    @property
    def usable(self) -> bool:
        return self.reason is None


def devices() -> list[Device]:
    """Every device, usable or not, with the best first. A driver that is broken gives a warning."""
    entries, broken_drivers = _native.devices()
    for sentence in broken_drivers:
        warnings.warn(sentence, FallbackWarning, stacklevel=2)
    return [Device(**entry) for entry in entries]
