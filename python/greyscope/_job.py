"""Steps bound to an array: it copies pixels to the native module and back, and gathers what must be told."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._axes import Axes, Index, Region, relative
from ._messages import Error, FallbackWarning, NoticeWarning
from ._request import CODES, Request

log = logging.getLogger("greyscope")

Read = Callable[[Index], NDArray[Any]]


@dataclass(frozen=True)
class Layout:
    """All that is known of an array without its pixels."""

    axes: Axes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_masked: bool

    @property
    def extent(self) -> list[int]:
        return self.axes.extent(self.shape)

    @property
    def code(self) -> str:
        """Of the type that its values are held in. Only a float can be missing."""
        if self.dtype.kind not in "buif":
            raise TypeError(f"An image holds real numbers, and not {self.dtype}.")
        return next((code for code in CODES if np.can_cast(self.dtype, code) and not self.is_masked), "f4")


class Job:
    def __init__(
        self,
        layout: Layout,
        read: Read,
        request: Request,
        statistics: bytes | None = None,
        chunk: Sequence[int] | None = None,
    ) -> None:
        """`chunk` is the shape of what `read` has to get at once."""
        self.reader = Reader(layout, read)
        chunk_extent = layout.axes.extent(chunk or [1] * len(layout.shape))
        image = _native.Image(layout.extent, chunk_extent, layout.code, "Z" in layout.axes.letters, self.reader.fill)
        self.native = _native.Job(image, request, statistics)
        self.result_axes = layout.axes.of_result(layout.extent, self.native.extent)

    def compute(self, region: Region) -> NDArray[Any]:
        axes = self.result_axes
        result = np.empty(axes.shape(region), self.native.code)

        def take(part: Region, pixels: _native.Pixels) -> None:
            block = axes.view(np.asarray(pixels))
            result[axes.index(relative(part, region))] = block[axes.index(relative(part, pixels.region))]

        self.native.stream(region, take)
        return result

    def report(self) -> list[NoticeWarning]:
        """Logs what ran where, and returns the warnings."""
        fallback, notices, history = self.native.report()
        log.info("%s", history)
        if self.reader.has_rounded:
            notices.append(f"The array's {self.reader.layout.dtype.name} values were rounded to float32.")
        return ([FallbackWarning(fallback)] if fallback else []) + [NoticeWarning(notice) for notice in notices]


class Reader:
    """Fills the native module's blocks, from any of its threads."""

    def __init__(self, layout: Layout, read: Read) -> None:
        self.layout = layout
        self.read = read
        self.has_rounded = False

    def fill(self, pixels: _native.Pixels) -> None:
        target = self.layout.axes.view(np.asarray(pixels))
        source = self.read(self.layout.axes.index(pixels.region))
        if isinstance(source, np.ma.MaskedArray):
            if target.dtype.kind != "f":
                raise Error("The array's chunks have masks, but it is not a masked array; use dask.array.ma.")
            source = np.where(source.mask, np.float32(np.nan), source.data)
        if np.can_cast(source.dtype, target.dtype):
            target[...] = source
        else:
            self.narrow(source, target)

    def narrow(self, source: NDArray[Any], target: NDArray[Any]) -> None:
        if target.dtype.kind != "f":
            raise Error(f"The array claims to hold {self.layout.dtype}, but its chunks hold {source.dtype}.")
        try:
            with np.errstate(all="ignore", over="raise"):
                target[...] = source
        except FloatingPointError:
            raise Error("The array has values beyond 3.4e38, which float32 cannot hold; scale it down.") from None
        if not self.has_rounded and np.any((target != source) & ~np.isnan(target)):
            self.has_rounded = True
