"""Times other libraries and Greyscope on one volume.

It needs numpy, scipy and tifffile. For `cpu`: opencv-python-headless, pyclesperanto and pyclesperanto-opencl. For
`gpu`: CuPy, PyTorch and pyclesperanto.
"""

import math
import sys
from functools import partial

import numpy as np
from stack_peers import ITERATIONS, clesperanto, cupy, opencv, pytorch, scipy, widefield_psf
from table import Image, Peer, Workload, argument_parser, run

TYPES = {"u16": np.uint16, "f32": np.float32}
# Each says whether its output is a whole volume.
WORKLOADS: list[tuple[str, str, list[str], bool]] = [
    ("gaussian 3D", "f32", ["gaussian:sigma=2,z=1"], True),
    ("gaussian 3D", "u16", ["gaussian:sigma=2,z=1"], True),
    ("median 3D", "u16", ["median:radius=1,z=1"], True),
    ("erode 3D", "u16", ["erode:radius=5,z=2"], True),
    ("max", "u16", ["project:method=max"], False),
    ("median-of", "u16", ["project:method=median"], False),
    ("clipped-mean", "f32", ["project:method=clipped-mean,sigmas=3"], False),
    ("deconvolve", "f32", [f"deconvolve:psf=psf.tif,iterations={ITERATIONS}"], True),
]
PEERS: dict[str, list[Peer]] = {"gpu": [cupy, pytorch, clesperanto], "cpu": [scipy, opencv, clesperanto]}


def volume(shape: tuple[int, int, int], sample_type: str) -> Image:
    image = np.random.default_rng(1).random(shape, dtype=np.float32) * 500 + 100
    image += np.sin(np.arange(shape[2], dtype=np.float32) / 37) ** 2 * 3000
    return np.asarray(image, TYPES[sample_type])


def main() -> bool:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--shape", type=int, nargs=3, help="pages, height, width: 64 1500 1500 on gpu, 32 600 600 on cpu"
    )
    arguments = parser.parse_args()
    pages, height, width = arguments.shape or {"gpu": (64, 1500, 1500), "cpu": (32, 600, 600)}[arguments.on]
    shape = (pages, height, width)
    workloads = []
    for family, sample_type, steps, writes_volume in WORKLOADS:
        moved = math.prod(shape) * np.dtype(TYPES[sample_type]).itemsize * (1 + writes_volume)
        make_input = partial(volume, shape, sample_type)
        workloads.append(Workload(family, sample_type, steps, f"{sample_type}.tif", make_input, moved))
    return run(arguments, workloads, PEERS[arguments.on], {"psf.tif": widefield_psf})


if __name__ == "__main__":
    sys.exit(main())
