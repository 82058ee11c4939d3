"""Times each peer and Greyscope on a list of workloads, in one run, and prints Greyscope's lead over the best peer.

Times are milliseconds for one pass over data that is already on the device, as the median of warm runs. Greyscope's
is `kernel_ms` from `greyscope compare --json`. A workload meets the goal at twice the best peer's speed, or when it
is ahead of every peer and within 1.3 times a plain copy of its bytes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

Image = NDArray[Any]
Call = Callable[[], object]
# The calls by workload family, and a function that waits for the device.
Calls = tuple[dict[str, Call], Call]
Peer = Callable[[Image], Calls]
Row = dict[str, float]


@dataclass(frozen=True)
class Workload:
    family: str
    sample_type: str
    steps: Sequence[str]
    # Workloads with the same name here share one file.
    input_name: str
    make_input: Callable[[], Image]
    # The input read once and the output written once. Without it, a peer gives the time of the copy.
    bytes_moved: int | None = None
    is_scored: bool = True

    @property
    def name(self) -> str:
        return f"{self.family} {self.sample_type}"


def no_wait() -> None:
    pass


def median_ms(call: Call, wait: Call) -> float:
    def timed(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        return (time.perf_counter() - start) * 1e3 / repeats

    timed(1)
    first = timed(1)
    if first > 1500:
        return first
    # Batches hide the peer's call overhead.
    repeats = max(1, min(20, int(10 / first)))
    return statistics.median(timed(repeats) for _ in range(7 if first < 200 else 3))


def time_copy(on: str, size: int) -> float:
    """A plain copy of so many bytes, on the GPU or on every core."""
    if on == "gpu":
        import cupy

        source, target = cupy.ones(size, cupy.uint8), cupy.ones(size, cupy.uint8)
        return median_ms(lambda: target.data.copy_from_device(source.data, size), cupy.cuda.runtime.deviceSynchronize)
    cores = len(os.sched_getaffinity(0))
    sources = np.array_split(np.ones(size, np.uint8), cores)
    targets = np.array_split(np.ones(size, np.uint8), cores)
    with ThreadPoolExecutor(cores) as pool:
        return median_ms(lambda: list(pool.map(np.copyto, targets, sources)), no_wait)


def time_peer(peer: Peer, workloads: Sequence[Workload], folder: Path) -> Row:
    times = {}
    for workload in workloads:
        try:
            calls, wait = peer(tifffile.imread(folder / workload.input_name))
            if workload.family in calls:
                times[workload.name] = median_ms(calls[workload.family], wait)
        except Exception as error:  # noqa: BLE001 - a library that cannot do one workload still counts in the others
            print(f"{peer.__name__}, {workload.name}: {str(error)[:200]}", file=sys.stderr)
    return times


def time_greyscope(binary: Path, on: str, workload: Workload, folder: Path) -> float | None:
    command = [str(binary.resolve()), "compare", workload.input_name, "--device", on, "--json"]
    for step in workload.steps:
        command += ["--step", step]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    devices = [] if done.returncode else json.loads(done.stdout)["devices"]
    times: list[float] = [device["kernel_ms"] for device in devices if device["status"] == "ok"]
    if not times:
        print(f"{binary.name}, {workload.name}: no result: {done.stderr.strip()[-200:]}", file=sys.stderr)
    return min(times, default=None)


def print_table(workloads: Sequence[Workload], times: dict[str, Row], rivals: list[str], others: list[str]) -> int:
    """Returns how many scored workloads miss the goal."""
    columns = [*rivals, *others]
    print(f"{'ms':18}" + "".join(f"{column:>14}" for column in columns) + "   lead over best")
    leads, missed = [], 0
    for workload in workloads:
        row = times[workload.name]
        line = f"{workload.name:18}"
        line += "".join(f"{row[column]:14.3f}" if column in row else f"{'-':>14}" for column in columns)
        best = min((row[rival] for rival in rivals if rival in row), default=None)
        ours = row.get("greyscope")
        if ours and best:
            line += f"{best / ours:10.2f}x" + ("" if workload.is_scored else " (not scored)")
        if workload.is_scored:
            leads += [best / ours] if ours and best else []
            missed += not (ours and best and (best / ours >= 2 or ours <= min(best, 1.3 * row["copy"])))
        print(line)
    if leads:
        scored = sum(workload.is_scored for workload in workloads)
        lead = f"median {statistics.median(leads):.2f}x, worst {min(leads):.2f}x"
        print(f"lead: {lead}; goal met on {scored - missed} of {scored}")
    return missed


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("on", choices=["gpu", "cpu"])
    parser.add_argument("--greyscope", type=Path, help="the binary to time")
    parser.add_argument("--baseline", type=Path, help="another binary to time beside it, such as the last release")
    parser.add_argument("--only", default="", help="only the workloads whose name contains this")
    parser.add_argument("--without", nargs="*", default=[], metavar="PEER", help="peers to leave out")
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    return parser


def run(
    arguments: argparse.Namespace,
    workloads: Sequence[Workload],
    peers: Sequence[Peer],
    other_files: dict[str, Callable[[], Image]] | None = None,
) -> bool:
    """Returns whether Greyscope misses the goal anywhere. `other_files` are those that the steps name."""
    workloads = [workload for workload in workloads if arguments.only in workload.name]
    by_name = {peer.__name__: peer for peer in peers if peer.__name__ not in arguments.without}
    os.environ["PEERS_ON"] = arguments.on
    if arguments.peer:
        print("\n" + json.dumps(time_peer(by_name[arguments.peer], workloads, arguments.folder)))
        return False

    times: dict[str, Row] = {workload.name: {} for workload in workloads}
    binaries = {name: getattr(arguments, name) for name in ("baseline", "greyscope") if getattr(arguments, name)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        inputs = {workload.input_name: workload.make_input for workload in workloads}
        for name, make_input in (inputs | (other_files or {})).items():
            image = make_input()
            tifffile.imwrite(folder / name, image, imagej=True, metadata={"axes": "ZYX"[-image.ndim :]})
        # Each peer gets a process, since their runtimes do not share one well.
        for peer in by_name:
            command = [sys.executable, *sys.argv, "--peer", peer, "--folder", scratch]
            printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            for name, milliseconds in json.loads(printed.splitlines()[-1]).items():
                times[name][peer] = milliseconds
        for workload in workloads:
            if workload.bytes_moved:
                times[workload.name]["copy"] = time_copy(arguments.on, workload.bytes_moved // 2)
            for column, binary in binaries.items():
                if ours := time_greyscope(binary, arguments.on, workload, folder):
                    times[workload.name][column] = ours
    rivals = [name for name in by_name if name not in ("copy", "greyscope")]
    others = ["copy", *binaries] + (["greyscope"] if "greyscope" in by_name else [])
    missed = print_table(workloads, times, rivals, others)
    return bool("greyscope" in others and missed)
