"""Dask arrays: a task for each chunk of the result, which gets just the piece of the input that the steps need."""

import itertools
import operator
import sys
import uuid
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import NDArray

from ._axes import ALL, Axes, Index, Region
from ._chunks import ChunkReader, edges_of, join, overlaps
from ._job import Job, Layout
from ._messages import Error, NoticeWarning, UsageError
from ._request import Request


@dataclass(frozen=True)
class Plan:
    """What all the tasks share."""

    layout: Layout
    request: Request
    statistics: bytes
    # The warnings that the caller has had already.
    told: frozenset[str]


@dataclass(frozen=True)
class Piece:
    """One task's chunk of the result, and what it gets of the input."""

    region: Region
    needed: Index
    # Of each of the parts in which that comes.
    places: list[Index]


def run_lazily(array: da.Array, axes: str | None, request: Request) -> tuple[da.Array, list[NoticeWarning]]:
    if np.isnan(array.shape).any():
        raise UsageError("The array's chunks are of unknown size; call its compute_chunk_sizes() first.")
    is_masked = isinstance(meta_from_array(array), np.ma.MaskedArray)
    layout = Layout(Axes.of_array(array.shape, axes), array.shape, array.dtype, is_masked)
    job = Job(layout, ChunkReader(array).read, request, chunk=[max(lengths) for lengths in array.chunks])
    statistics = job.native.gather_statistics()
    told = job.report()
    plan = Plan(layout, replace(request, code=job.native.code), statistics, frozenset(map(str, told)))

    ranges = cut_result(job, layout.axes, array.chunks)
    regions = list(itertools.product(*ranges))
    numbers = itertools.product(*(range(len(along)) for along in ranges))
    # A file that a step names may change between two calls, so equal requests must not share their results.
    name = f"greyscope-{uuid.uuid4().hex}"
    graph: dict[Any, Any] = {f"plan-{name}": DataNode(f"plan-{name}", plan)}
    edges = edges_of(array.chunks)
    for number, region, needed in zip(numbers, regions, job.native.needs(regions), strict=True):
        index = layout.axes.index(needed)
        found = list(overlaps(edges, index))
        # Each part is cut where its chunk lies, so that only the overlap travels between machines.
        keys: list[Any] = [(f"part-{name}", *number, *overlap.position) for overlap in found]
        for key, overlap in zip(keys, found, strict=True):
            graph[key] = Task(key, operator.getitem, TaskRef((array.name, *overlap.position)), overlap.in_chunk)
        piece = Piece(region, index, [overlap.in_region for overlap in found])
        key = (name, *(number[place] for place in job.result_axes.places))
        graph[key] = Task(key, compute_piece, TaskRef(f"plan-{name}"), piece, *map(TaskRef, keys))

    chunks = [tuple(end - start for start, end in ranges[place]) for place in job.result_axes.places]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[array])
    return da.Array(layers, name, chunks, meta=np.empty([0] * len(chunks), job.native.code)), told


def cut_result(job: Job, axes: Axes, chunks: Sequence[Sequence[int]]) -> list[list[tuple[int, int]]]:
    """The ranges of the result's chunks along each of the five axes. They follow the input's, scaled to fit."""
    input_edges = dict(zip(axes.places, edges_of(chunks), strict=True))
    ranges = []
    for place, length in enumerate(job.native.extent):
        edges = [0, 1] if ALL[place] in job.native.uncut_axes else input_edges.get(place, [0, 1])
        ranges.append(list(itertools.pairwise(sorted({edge * length // edges[-1] for edge in edges}))))
    return ranges


def compute_piece(plan: Plan, piece: Piece, *parts: NDArray[Any]) -> NDArray[Any]:
    pixels = join(piece.needed, piece.places, parts)

    def read(index: Index) -> NDArray[Any]:
        pairs = list(zip(index, piece.needed, strict=True))
        if any(wanted.start < held.start or wanted.stop > held.stop for wanted, held in pairs):
            raise Error("The steps read more than was planned; has a file that they name changed since run()?")
        return pixels[tuple(slice(wanted.start - held.start, wanted.stop - held.start) for wanted, held in pairs)]

    job = Job(plan.layout, read, plan.request, plan.statistics)
    result = job.compute(piece.region)
    # On a cluster, a plain warning would stay in a worker's log.
    warn = getattr(sys.modules.get("distributed"), "warn", warnings.warn)
    for warning in job.report():
        if str(warning) not in plan.told:
            warn(str(warning), type(warning))
    return result
