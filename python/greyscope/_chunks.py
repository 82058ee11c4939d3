"""The grid of a Dask array's chunks, and reading regions from it."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import compute
from numpy.typing import NDArray

from ._axes import Index

MOST_KEPT_BYTES = 1 << 30

# A chunk's place in the grid.
Position = tuple[int, ...]


class Overlap(NamedTuple):
    """What a chunk has of a region."""

    position: Position
    in_chunk: Index
    in_region: Index


def edges_of(chunks: Sequence[Sequence[int]]) -> list[list[int]]:
    """For each axis, where each chunk starts, and then where the last ends."""
    return [list(itertools.accumulate(lengths, initial=0)) for lengths in chunks]


def overlaps(edges: list[list[int]], index: Index) -> Iterator[Overlap]:
    along_axes = []
    for own, wanted in zip(edges, index, strict=True):
        along = []
        for number in range(bisect_right(own, wanted.start) - 1, bisect_left(own, wanted.stop)):
            start = max(wanted.start, own[number])
            stop = min(wanted.stop, own[number + 1])
            in_chunk = slice(start - own[number], stop - own[number])
            along.append((number, in_chunk, slice(start - wanted.start, stop - wanted.start)))
        along_axes.append(along)
    for combination in itertools.product(*along_axes):
        yield Overlap(*zip(*combination, strict=True))


def join(index: Index, places: Sequence[Index], parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Puts a region together from its parts, each of which has its place in the region."""
    if len(parts) == 1:
        return parts[0]
    shape = [wanted.stop - wanted.start for wanted in index]
    dtype = np.result_type(*{part.dtype for part in parts})
    has_masks = any(isinstance(part, np.ma.MaskedArray) for part in parts)
    joined: NDArray[Any] = np.ma.empty(shape, dtype) if has_masks else np.empty(shape, dtype)
    for place, part in zip(places, parts, strict=True):
        joined[place] = part
    return joined


class ChunkReader:
    """Computes the chunks that a region lies in. It keeps the latest, since statistics read many strips of each."""

    def __init__(self, array: da.Array) -> None:
        self.array = array
        self.edges = edges_of(array.chunks)
        # The oldest is first.
        self.kept: dict[Position, NDArray[Any]] = {}

    def read(self, index: Index) -> NDArray[Any]:
        found = list(overlaps(self.edges, index))
        batch_size = max(1, MOST_KEPT_BYTES // (int(np.prod(self.array.chunksize)) * self.array.itemsize))
        parts = []
        for first in range(0, len(found), batch_size):
            batch = found[first : first + batch_size]
            absent = [overlap.position for overlap in batch if overlap.position not in self.kept]
            computed = compute(*(self.array.blocks[position] for position in absent))
            self.kept.update(zip(absent, computed, strict=True))
            parts += [self.kept[overlap.position][overlap.in_chunk].copy() for overlap in batch]
            while len(self.kept) > batch_size:
                del self.kept[next(iter(self.kept))]
        return join(index, [overlap.in_region for overlap in found], parts)
