"""Trains the models of `denoise` and `super-resolve`, side by side on one CUDA GPU."""

import argparse
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from damage import MARGIN, reduced
from lessons import lesson, loss
from network import Network, Shape
from PIL import Image
from samples import Samples, images_by_kind
from soap import Soap, axes_of
from torch import Tensor

STEPS_PER_DRAW = 50
WARM_UP_STEPS = 600
STEPS_PER_RENEWAL = 6 * STEPS_PER_DRAW
# For a layer that reads 32 channels. Wider ones take smaller steps.
RATE = 3e-3
WEIGHT_DECAY = 0.02
# Every so many of the photographs show the progress, and are not trained on.
HELD_OUT = 25
REPORTS = 6


@dataclass
class Model:
    shape: Shape
    # For each scale.
    batch: int
    side: int
    # A small network has learnt what it can sooner, and then leaves the GPU to the others.
    share_of_time: float


MODELS = {
    "denoise-fast": Model(Shape((16, 32, 64), (2, 2, 2), (1,)), 24, 112, 0.35),
    "denoise-best": Model(Shape((32, 64, 128), (2, 2, 3), (1,)), 24, 112, 1),
    "super-resolve-fast": Model(Shape((32,), (3,), (2, 3, 4)), 12, 56, 0.15),
    "super-resolve-best": Model(Shape((64,), (8,), (2, 3, 4)), 12, 64, 1),
}


class Training:
    """One model, on a stream of its own."""

    def __init__(self, model: Model, network: Network, samples: Samples) -> None:
        self.model = model
        self.network = network.to(samples.device)
        self.samples = samples
        self.optimisers = [Soap(weights) for weights in self.network.parameters()]
        self.solvers = ThreadPoolExecutor(2)
        self.next_axes: list[Future[list[Tensor]]] = []
        self.rate = torch.zeros((), device=samples.device)
        self.batches = {scale: lesson(samples, model.batch, model.side, scale) for scale in model.shape.scales}
        self.stream = torch.cuda.Stream()
        # The networks are so small that launching their kernels one by one would take most of the time.
        self.graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            for _ in range(3):
                self.step()
        torch.cuda.synchronize()
        with torch.cuda.graph(self.graph, stream=self.stream):
            self.step()

    def step(self) -> None:
        results = self.network({scale: batch[0] for scale, batch in self.batches.items()}, torch.bfloat16)
        pairs = zip(self.batches.items(), results, strict=True)
        error = torch.stack([loss(scale, result, *batch[1:]) for (scale, batch), result in pairs]).mean()
        gradients = torch.autograd.grad(error, list(self.network.parameters()))
        for optimiser, gradient in zip(self.optimisers, gradients, strict=True):
            optimiser.step(gradient, self.rate * min(1, (9 * 32 / gradient.shape[2]) ** 0.5), WEIGHT_DECAY)

    def renew_axes(self) -> None:
        """The processor finds the optimisers' next axes while the GPU goes on with the present ones."""
        if not all(axes.done() for axes in self.next_axes):
            return
        for optimiser, axes in zip(self.optimisers, self.next_axes, strict=False):
            optimiser.turn_to(axes.result())
        self.next_axes = [self.solvers.submit(axes_of, optimiser.spreads()) for optimiser in self.optimisers]

    def draw(self) -> list[list[Tensor]]:
        """What to copy into the batches for each of some steps. Patches take a while to make, so each serves twice."""
        count = self.model.batch * STEPS_PER_DRAW
        parts = [part for scale in self.batches for part in lesson(self.samples, count, self.model.side, scale)]
        steps = [list(step) for step in zip(*(part.chunk(STEPS_PER_DRAW) for part in parts), strict=True)]
        return steps + [[part.mT for part in step] for step in steps]

    def run(self, seconds: float, rates: list[float], held_out: list[Tensor], output: Path) -> None:
        targets = [part for batch in self.batches.values() for part in batch]
        start = time.monotonic()
        steps = 0
        with torch.cuda.stream(self.stream):
            for report in range(1, REPORTS + 1):
                while (progress := (time.monotonic() - start) / seconds) < report / REPORTS:
                    rate = RATE * (rates[0] + progress * (rates[1] - rates[0]))
                    for parts in self.draw():
                        torch._foreach_copy_(targets, parts)
                        self.rate.fill_(rate * min(1, steps / WARM_UP_STEPS))
                        self.graph.replay()
                        steps += 1
                    if steps < 10 * WARM_UP_STEPS or steps % STEPS_PER_RENEWAL == 0:
                        self.renew_axes()
                scores = " ".join(f"{self.mean_psnr(held_out, scale):.3f}" for scale in self.batches)
                print(f"{output.stem}: {scores} dB after {steps} steps, {time.monotonic() - start:.0f} s", flush=True)
                self.network.save(output)

    @torch.no_grad()
    def mean_psnr(self, images: list[Tensor], scale: int) -> float:
        truths = torch.stack(images)[:, None]
        if scale == 1:
            random = torch.Generator(truths.device).manual_seed(0)
            inputs = truths + 25 * torch.randn(truths.shape, generator=random, device=truths.device)
        else:
            inputs = reduced(truths, scale, torch.tensor(False, device=truths.device)).round()
            inside = slice(scale * MARGIN, -scale * MARGIN)
            truths = truths[..., inside, inside]
        errors = (self.network({scale: inputs})[0] - truths).square().mean((1, 2, 3))
        return float((10 * torch.log10(255**2 / errors)).mean())


def main(arguments: argparse.Namespace) -> None:
    paths = sorted(arguments.images.glob("*.png"))
    images = images_by_kind([path for path in paths if path not in paths[::HELD_OUT]])
    torch.manual_seed(round(1000 * arguments.rates[0]))
    torch.set_num_threads(2)
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = True
    samples = Samples(images, torch.device(arguments.device))
    corners = [np.asarray(Image.open(path), np.float32)[:384, :384] for path in paths[::HELD_OUT]]
    held_out = [torch.tensor(corner, device=samples.device) for corner in corners]
    trainings = {}
    for name in arguments.models:
        model = MODELS[name]
        network = Network.load(arguments.resume / f"{name}.weights") if arguments.resume else Network(model.shape)
        trainings[name] = Training(model, network, samples)

    def run(name: str) -> None:
        seconds = arguments.seconds * MODELS[name].share_of_time
        trainings[name].run(seconds, arguments.rates, held_out, arguments.output / f"{name}.weights")

    with ThreadPoolExecutor() as threads:
        list(threads.map(run, trainings))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of grey PNG photographs, each at least 384 pixels a side")
    parser.add_argument("output", type=Path, help="the folder for the weights")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seconds", type=float, default=810)
    parser.add_argument("--rates", nargs=2, type=float, default=[1, 0], help="the learning rate's first and last share")
    parser.add_argument("--resume", type=Path, help="a folder of weights to start from")
    parser.add_argument("--device", default="cuda")
    main(parser.parse_args())
