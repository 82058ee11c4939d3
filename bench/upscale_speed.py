"""Times super-resolve beside PyTorch with cuDNN, on an NVIDIA GPU: upscale_speed.py GREYSCOPE"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
import torch
from torch import Tensor
from torch.nn import functional

CHANNELS = {"fast": 16, "best": 32}


def network(model: str, layout: torch.memory_format, fused: bool) -> Callable[[Tensor], Tensor]:
    stored = np.fromfile(Path(__file__).parent.parent / f"assets/super-resolve-{model}.weights", "<f4")
    channels = CHANNELS[model]
    shapes = [(1, channels), *[(channels, channels)] * ((len(stored) - 45 * channels) // (9 * channels**2))]
    shapes.append((channels, 4))
    parts = torch.tensor(stored).cuda().split([9 * inputs * outputs for inputs, outputs in shapes])
    first, *inner, last = (
        part.view(inputs, 3, 3, -1).permute(3, 0, 1, 2).contiguous(memory_format=layout)
        for part, (inputs, _) in zip(parts, shapes, strict=True)
    )
    first[..., 1, 1] -= first.sum((2, 3))

    def forward(image: Tensor) -> Tensor:
        features = functional.conv2d(functional.pad(image, (1,) * 4, "replicate"), first)
        features = features.contiguous(memory_format=layout)
        for before, after in zip(inner[::2], inner[1::2], strict=True):
            if fused:
                hidden = torch.cudnn_convolution_relu(features, before, None, (1, 1), (1, 1), (1, 1), 1)
            else:
                hidden = functional.conv2d(features, before, padding=1).relu_()
            features = functional.conv2d(hidden, after, padding=1).add_(features)
        return functional.pixel_shuffle(functional.conv2d(features, last, padding=1).add_(image), 2)

    return forward


def milliseconds(forward: Callable[[Tensor], Tensor], image: Tensor) -> float:
    times = []
    for _ in range(12):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        forward(image)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return float(np.median(times[3:]))


def main(greyscope: str, folder: Path) -> None:
    pixels = np.random.default_rng(1).uniform(0, 255, (1080, 1920)).astype(np.float32)
    tifffile.imwrite(folder / "in.tif", pixels)
    image = torch.tensor(pixels).cuda()[None, None]
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Model | Greyscope | With transfers | cuDNN f32 | Lead | cuDNN TF32 | Largest difference from cuDNN f32 |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for model in CHANNELS:
        work = [str(folder / "in.tif"), "--step", f"super-resolve:model={model}", "--device", "gpu"]
        ours = json.loads(subprocess.check_output([greyscope, "compare", *work, "--json"]))["devices"][0]
        saving = ["-o", str(folder / "out.tif"), "--overwrite", "--no-fallback"]
        subprocess.run([greyscope, "run", *work, *saving], check=True, capture_output=True)
        layouts = (torch.contiguous_format, torch.channels_last)
        ways = [network(model, layout, fused) for layout in layouts for fused in (False, True)]
        best = {}
        for allows_tf32 in (True, False):
            torch.backends.cudnn.allow_tf32 = allows_tf32
            best[allows_tf32] = min(milliseconds(way, image) for way in ways)
        difference = np.abs(ways[0](image).cpu().numpy()[0, 0] - tifffile.imread(folder / "out.tif")).max()
        print(
            f"| {model} | {ours['kernel_ms']:.2f} | {ours['total_ms']:.1f} | {best[False]:.2f} "
            f"| {best[False] / ours['kernel_ms']:.2f}x | {best[True]:.2f} | {difference:.4f} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
