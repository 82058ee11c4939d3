"""Times other libraries and Greyscope on one large page.

It needs numpy and tifffile. For `cpu`: opencv-python-headless, pyvips, pyvips-binary, pyclesperanto and
pyclesperanto-opencl. For `gpu`: CuPy, PyTorch, OpenCV, the CUDA toolkit's NPP and pyclesperanto.
"""

import sys
from functools import partial

import numpy as np
from npp import npp
from page_peers import clesperanto, cupy, libvips, opencv, opencv_opencl, pytorch
from table import Image, Peer, Workload, argument_parser, run

TYPES = {"u8": np.uint8, "u16": np.uint16, "f32": np.float32}
WORKLOADS = [
    ("scale-up2", "f32", ["scale-up2"]),
    ("scale-up2", "u8", ["scale-up2"]),
    ("bicubic x2", "u16", ["resize:scale=2,filter=bicubic"]),
    ("lanczos3 x2", "f32", ["resize:scale=2,filter=lanczos3"]),
    ("gaussian 2", "f32", ["gaussian:sigma=2"]),
    ("gaussian 2", "u8", ["gaussian:sigma=2"]),
    ("gaussian 10", "f32", ["gaussian:sigma=10"]),
    ("box 15", "f32", ["box:radius=15"]),
    ("unsharp 2", "u16", ["unsharp:sigma=2,amount=1"]),
    ("sobel", "f32", ["sobel"]),
    ("median 1", "u16", ["median:radius=1"]),
    ("median 2", "u16", ["median:radius=2"]),
    ("median 7", "u16", ["median:radius=7"]),
    ("erode 7", "u16", ["erode:radius=7"]),
    ("bilateral 2", "f32", ["bilateral:sigma=2,range=0.1"]),
    ("nl-means", "u8", ["nl-means:patch=2,search=5,strength=10"]),
    ("clahe", "u16", ["clahe:tiles=8,clip=2"]),
    ("chain", "u16", ["median:radius=1", "gaussian:sigma=1", "scale-up2", "unsharp:sigma=2,amount=1"]),
]
# These start from half the side, so that every workload writes as many pixels.
UPSCALES = ["scale-up2", "bicubic x2", "lanczos3 x2", "chain"]
# The best peer does other work on these, or is a straw man.
UNSCORED = {"cpu": ["lanczos3 x2", "median 7"], "gpu": ["clahe"]}
PEERS: dict[str, list[Peer]] = {
    "gpu": [npp, cupy, pytorch, opencv_opencl, clesperanto],
    "cpu": [opencv, libvips, clesperanto],
}


def page(side: int, sample_type: str) -> Image:
    """Smooth structure, hard edges and noise over most of the sample type's range."""
    places = np.arange(side, dtype=np.float32)
    image = 0.4 + 0.25 * np.outer(np.sin(places / 37), np.cos(places / 53))
    image += np.float32(0.15) * np.logical_xor.outer(places % 190 < 95, places % 142 < 71)
    image += 0.03 * np.random.default_rng(1).standard_normal((side, side), dtype=np.float32)
    top = {"u8": 255, "u16": 65535, "f32": 1}[sample_type]
    return np.asarray(image.clip(0, 1) * top, TYPES[sample_type])


def main() -> bool:
    parser = argument_parser(__doc__)
    parser.add_argument("--side", type=int, help="of the output: 8192 on gpu, 4096 on cpu")
    arguments = parser.parse_args()
    side = arguments.side or {"gpu": 8192, "cpu": 4096}[arguments.on]
    workloads = []
    for family, sample_type, steps in WORKLOADS:
        input_side = side // 2 if family in UPSCALES else side
        moved = (side * side + input_side * input_side) * np.dtype(TYPES[sample_type]).itemsize
        make_input = partial(page, input_side, sample_type)
        is_scored = family not in UNSCORED[arguments.on]
        name = f"{input_side}-{sample_type}.tif"
        workloads.append(Workload(family, sample_type, steps, name, make_input, moved, is_scored))
    return run(arguments, workloads, PEERS[arguments.on])


if __name__ == "__main__":
    sys.exit(main())
