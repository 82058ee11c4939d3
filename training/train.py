"""Trains a model of `super-resolve` on a CUDA GPU: train.py fast|best FOLDER_OF_GREY_PNGS OUTPUT_FILE"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from network import Network
from PIL import Image
from samples import BICUBIC, MARGIN, Samples, halve, kinds
from soap import Soap
from torch import Tensor
from torch.nn import functional

STEPS_PER_DRAW = 100
# Every so many of the photographs choose the checkpoint, and are not trained on.
HELD_OUT = 11
WEIGHT_DECAY = 0.02
RINGING_WEIGHT = 4


@dataclass
class Course:
    steps: int
    rate: float
    batch: int = 64
    side: int = 48


# Channels, blocks, and the courses in turn. A deep network sees a small patch's border from nearly everywhere,
# so it ends on larger ones.
MODELS = {
    "fast": (16, 5, [Course(40_000, 4e-3)]),
    "best": (32, 10, [Course(60_000, 3e-3), Course(30_000, 1e-3, batch=16, side=112)]),
}


def loss(result: Tensor, truth: Tensor, least: Tensor, most: Tensor, ringing_weight: Tensor) -> Tensor:
    """A root of each patch's mean square error, plus how far it leaves the range of the truth nearby."""
    error = 4 * ((result - truth).square().mean((1, 2, 3)) + 0.5) ** 0.25
    ringing = (result - result.detach().clamp(least, most)).abs() * ringing_weight
    return error.mean() + ringing.mean()


def lesson(samples: Samples, course: Course) -> list[Tensor]:
    """The network's input and the rest of `loss`'s arguments, for STEPS_PER_DRAW steps."""
    drawn = samples.draw(2 * course.batch * STEPS_PER_DRAW, course.side)
    # Flat patches teach little, so fewer of them are kept.
    detail = drawn[1].diff().square().mean((1, 2, 3)).sqrt().clamp(0.1, 4)
    kept = torch.multinomial(detail, course.batch * STEPS_PER_DRAW)
    kept = kept[torch.rand_like(detail[kept]).argsort()]
    small, truth, clean_edges = (part[kept] for part in drawn)
    least, most = (sign * functional.max_pool2d(sign * truth, 5, 1, 2) for sign in (-1, 1))
    parts = (small, truth, least, most, RINGING_WEIGHT * clean_edges)
    return [part.unflatten(0, (STEPS_PER_DRAW, course.batch)) for part in parts]


@torch.no_grad()
def mean_psnr(network: Network, images: list[Tensor]) -> float:
    def psnr(truth: Tensor) -> float:
        small = halve(functional.pad(truth, (MARGIN,) * 4, mode="replicate"), BICUBIC).round().clamp(0, 255)
        error = (network(small).round().clamp(0, 255) - truth)[..., 2:-2, 2:-2]
        return float(10 * torch.log10(255**2 / error.square().mean()))

    return float(np.mean([psnr(image) for image in images]))


def train(network: Network, course: Course, samples: Samples, held_out: list[Tensor], output: Path) -> None:
    optimisers = [Soap(weights) for weights in network.parameters()]
    rate = torch.zeros((), device="cuda")
    batch = [part[0].clone() for part in lesson(samples, course)]

    def step() -> None:
        error = loss(network(batch[0], torch.bfloat16), *batch[1:])
        for optimiser, gradient in zip(optimisers, torch.autograd.grad(error, list(network.parameters())), strict=True):
            optimiser.step(gradient, rate, WEIGHT_DECAY)

    # The network is so small that launching its kernels one by one would take most of the time.
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for _ in range(3):
            step()
        torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()

    start, best, next_axes = time.monotonic(), 0.0, 10
    for first in range(0, course.steps, STEPS_PER_DRAW):
        for index, parts in enumerate(zip(*lesson(samples, course), strict=True), first):
            torch._foreach_copy_(batch, parts)
            rate.fill_(course.rate * min(index / 300, 1 - index / course.steps))
            graph.replay()
            if index == next_axes:
                next_axes += min(10 + index // 8, 1000)
                for optimiser in optimisers:
                    optimiser.find_axes()
        if (first + STEPS_PER_DRAW) % (course.steps // 10) == 0:
            score = mean_psnr(network, held_out)
            print(f"step {first + STEPS_PER_DRAW}: {score:.3f} dB after {time.monotonic() - start:.0f} s", flush=True)
            if score > best:
                best = score
                network.save(output)


def prepare(folder: Path) -> tuple[Samples, list[Tensor]]:
    def even_sided(path: Path) -> Tensor:
        image = torch.tensor(np.asarray(Image.open(path), np.float32), device="cuda")
        return image[None, None, : len(image) // 2 * 2, : len(image[0]) // 2 * 2]

    torch.backends.cudnn.benchmark = True
    paths = sorted(folder.glob("*.png"))
    held_out = paths[::HELD_OUT]
    return Samples(kinds([path for path in paths if path not in held_out]), "cuda"), [*map(even_sided, held_out)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("images", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    (channels, blocks, courses), data = MODELS[arguments.model], prepare(arguments.images)
    torch.manual_seed(1)
    network = Network(channels, blocks).cuda()
    for course in courses:
        train(network, course, *data, arguments.output)
