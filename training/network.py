"""The network of both steps. With no biases, and differences as its input, it obeys f(a x + b) = a f(x) + b."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    """Each level has half the resolution of the one before. A scale of 1 denoises."""

    channels: tuple[int, ...]
    blocks: tuple[int, ...]
    scales: tuple[int, ...]

    def header(self) -> list[int]:
        return [word for words in (self.channels, self.blocks, self.scales) for word in (len(words), *words)]


def convolve(features: Tensor, matrix: Tensor) -> Tensor:
    return functional.conv2d(features, matrix.unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2), padding=1)


def differences(image: Tensor) -> Tensor:
    """From each pixel to its eight neighbours, along a new last axis."""
    height, width = image.shape[2:]
    padded = functional.pad(image, (1, 1, 1, 1), mode="replicate")[:, 0]
    around = [padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3) if (x, y) != (1, 1)]
    return torch.stack(around, 3) - image[:, 0, :, :, None]


def halved(features: Tensor) -> Tensor:
    return functional.avg_pool2d(features, 2, ceil_mode=True)


def doubled(features: Tensor, like: Tensor) -> Tensor:
    """Each quarter of the channels becomes a quarter of every pixel."""
    quarters = features.permute(0, 2, 3, 1).unflatten(3, (2, 2, -1))
    large = quarters.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)
    return large if large.shape == like.shape else large[:, :, : like.shape[2], : like.shape[3]]


class Network(nn.Module):
    """A U-Net of residual blocks of 3 x 3 layers.

    Each scale has its own first layer, and its own last one, which gives what to add to each copy of a pixel.

    Weights are stacks of matrices, [layer, output, (dy, dx, input)], so that the optimiser takes a stack at once.
    """

    def __init__(self, shape: Shape) -> None:
        def stack(layers: int, inputs: int, outputs: int, gain: float = 1) -> Tensor:
            return torch.randn(layers, outputs, 9 * inputs) * gain * (9 * inputs) ** -0.5

        super().__init__()
        self.shape = shape
        steps = list(zip(shape.channels, shape.channels[1:], strict=False))
        inner = []
        for level, (channels, blocks) in enumerate(zip(shape.channels, shape.blocks, strict=True)):
            visits = 2 if level < len(steps) else 1
            inner.append(stack(2 * blocks * visits, channels, channels))
            inner[-1][1::2] *= 0.3
        self.first = nn.Parameter(torch.randn(1, shape.channels[0], 8).repeat(len(shape.scales), 1, 1) * 0.2)
        self.inner = nn.ParameterList(inner)
        self.down = nn.ParameterList(stack(1, fine, coarse) for fine, coarse in steps)
        self.up = nn.ParameterList(stack(1, coarse, 4 * fine, 0.3) for fine, coarse in steps)
        self.last = nn.Parameter(stack(1, shape.channels[0], sum(scale**2 for scale in shape.scales), 0.1))

    def forward(self, images: dict[int, Tensor], precision: torch.dtype = torch.float32) -> list[Tensor]:
        """Takes a batch of one shape for each of some scales."""
        scales = self.shape.scales
        first = self.first.to(precision)
        parts = [differences(image).to(precision) @ first[scales.index(scale)].T for scale, image in images.items()]
        features = self.level(torch.cat(parts).permute(0, 3, 1, 2), 0)
        # Tensor cores take channels in eights.
        last = functional.pad(self.last[0].to(precision), (0, 0, 0, -self.last.shape[1] % 8))
        results = []
        for (scale, image), outputs in zip(images.items(), convolve(features, last).chunk(len(images)), strict=True):
            start = sum(earlier**2 for earlier in scales[: scales.index(scale)])
            results.append(functional.pixel_shuffle(image + outputs[:, start : start + scale**2], scale))
        return results

    def level(self, features: Tensor, level: int) -> Tensor:
        matrices = iter(self.inner[level].to(features.dtype).unbind())

        def blocks(features: Tensor) -> Tensor:
            for _ in range(self.shape.blocks[level]):
                hidden = convolve(features, next(matrices)).relu_()
                features = convolve(hidden, next(matrices)).add_(features)
            return features

        features = blocks(features)
        if level == len(self.down):
            return features
        coarse = self.level(convolve(halved(features), self.down[level][0].to(features.dtype)), level + 1)
        return blocks(features + doubled(convolve(coarse, self.up[level][0].to(features.dtype)), features))

    def in_order_of_use(self) -> Iterator[Tensor]:
        def level(index: int) -> Iterator[Tensor]:
            count = 2 * self.shape.blocks[index]
            yield self.inner[index][:count]
            if index < len(self.down):
                yield from (self.down[index], *level(index + 1), self.up[index], self.inner[index][count:])

        yield from (self.first, *level(0), self.last)

    @torch.no_grad()
    def save(self, path: Path) -> None:
        """Little-endian words of 16 bits: the shape's header, and then the weights as bfloat16, in order of use."""
        weights = torch.cat([stack.flatten() for stack in self.in_order_of_use()]).bfloat16().view(torch.int16)
        np.concatenate([self.shape.header(), weights.cpu().numpy()]).astype("<i2").tofile(path)

    @staticmethod
    @torch.no_grad()
    def load(path: Path) -> "Network":
        words = np.fromfile(path, "<i2")
        lists = []
        for _ in range(3):
            lists.append(tuple(words[1 : 1 + words[0]].tolist()))
            words = words[1 + words[0] :]
        network = Network(Shape(*lists))
        stacks = list(network.in_order_of_use())
        parts = torch.tensor(words).view(torch.bfloat16).split([stack.numel() for stack in stacks])
        for stack, part in zip(stacks, parts, strict=True):
            stack.copy_(part.view(stack.shape))
        return network
