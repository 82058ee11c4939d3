"""Times the networks on 1920 x 1080 pixels, beside cuDNN or ONNX Runtime: network_speed.py GREYSCOPE gpu|cpu"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
import torch
from torch import Tensor, nn
from torch.nn import functional

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "training"))
from network import Network, doubled, halved

CASES = [(step, model) for step in ("super-resolve", "denoise") for model in ("fast", "best")]


class Peer(nn.Module):
    """A trained network as plain convolutions, which is how these libraries are fastest.

    It leaves out the denoiser's last blur.
    """

    def __init__(self, network: Network, layout: torch.memory_format, is_fused: bool) -> None:
        def kernel(matrix: Tensor) -> Tensor:
            return matrix.detach().unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2).contiguous(memory_format=layout)

        super().__init__()
        self.layout = layout
        self.is_fused = is_fused
        self.blocks = network.shape.blocks
        self.scale = network.shape.scales[0]
        around = network.first[0]
        self.first = kernel(torch.cat([around[:, :4], -around.sum(1, keepdim=True), around[:, 4:]], 1))
        self.inner = [[kernel(matrix) for matrix in stack] for stack in network.inner]
        self.down = [kernel(stack[0]) for stack in network.down]
        self.up = [kernel(stack[0]) for stack in network.up]
        self.last = kernel(network.last[0, : self.scale**2])

    def forward(self, image: Tensor) -> Tensor:
        features = functional.conv2d(functional.pad(image, (1,) * 4, "replicate"), self.first)
        features = self.level(features.contiguous(memory_format=self.layout), 0)
        return functional.pixel_shuffle(functional.conv2d(features, self.last, padding=1) + image, self.scale)

    def through(self, features: Tensor, kernels: list[Tensor]) -> Tensor:
        for before, after in zip(kernels[::2], kernels[1::2], strict=True):
            if self.is_fused:
                hidden = torch.cudnn_convolution_relu(features, before, None, (1, 1), (1, 1), (1, 1), 1)
            else:
                hidden = functional.conv2d(features, before, padding=1).relu_()
            features = functional.conv2d(hidden, after, padding=1).add_(features)
        return features

    def level(self, features: Tensor, level: int) -> Tensor:
        count = 2 * self.blocks[level]
        features = self.through(features, self.inner[level][:count])
        if level < len(self.down):
            coarse = self.level(functional.conv2d(halved(features), self.down[level], padding=1), level + 1)
            features = features + doubled(functional.conv2d(coarse, self.up[level], padding=1), features)
        return self.through(features, self.inner[level][count:])


def milliseconds(work: Callable[[], object], runs: int) -> float:
    """The median, after a run to warm up."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return float(np.median(times[1:]))


def cudnn_times(network: Network, image: Tensor) -> list[float]:
    """In f32 and in TF32, each in the fastest of four arrangements."""

    def finish(peer: Peer) -> None:
        peer(image)
        torch.cuda.synchronize()

    image = image.cuda()
    layouts = (torch.contiguous_format, torch.channels_last)
    peers = [Peer(network.cuda(), layout, is_fused) for layout in layouts for is_fused in (False, True)]
    torch.backends.cudnn.benchmark = True
    times = []
    for allows_tf32 in (False, True):
        torch.backends.cudnn.allow_tf32 = allows_tf32
        times.append(min(milliseconds(partial(finish, peer), 5) for peer in peers))
    return times


def onnx_runtime_times(network: Network, image: Tensor) -> list[float]:
    import onnxruntime

    model = io.BytesIO()
    torch.onnx.export(Peer(network, torch.contiguous_format, False), image, model, input_names=["image"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(model.getvalue(), options)
    return [milliseconds(lambda: session.run(None, {"image": image.numpy()}), 1)]


def main(greyscope: str, device: str, folder: Path) -> None:
    pixels = np.random.default_rng(1).uniform(0, 255, (1080, 1920)).astype(np.float32)
    tifffile.imwrite(folder / "in.tif", pixels)
    peers, times_of = (["cuDNN f32", "cuDNN TF32"], cudnn_times)
    if device == "cpu":
        peers, times_of = (["ONNX Runtime"], onnx_runtime_times)
    print("| Step | Greyscope | With transfers | Largest error |", *(f"{peer} | Lead |" for peer in peers))
    print("| --- |" + " --- |" * (3 + 2 * len(peers)))
    for step, model in CASES:
        work = [str(folder / "in.tif"), "--step", f"{step}:model={model}", "--device", device]
        ours = json.loads(subprocess.check_output([greyscope, "compare", *work, "--json"]))["devices"][0]
        times = times_of(Network.load(ROOT / f"assets/{step}-{model}.weights"), torch.tensor(pixels)[None, None])
        print(
            f"| `{step}:model={model}` | {ours['kernel_ms']:.1f} | {ours['total_ms']:.1f} | {ours['max_error']:.4f} |",
            *(f"{theirs:.1f} | {theirs / ours['kernel_ms']:.2f}x |" for theirs in times),
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        main(sys.argv[1], sys.argv[2], Path(scratch))
