"""The upscaler. With no biases, and differences as its input, it obeys f(a x + b) = a f(x) + b for a > 0."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional


class Network(nn.Module):
    """A 3 x 3 layer, residual blocks of two more, and one that gives what to add to each pixel's four copies.

    Weights are stacks of matrices, [layer, output, (dy, dx, input)], so that the optimiser takes a stack at once.
    """

    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()
        spread = (9 * channels) ** -0.5
        inner = torch.randn(2 * blocks, channels, 9 * channels) * spread
        inner[1::2] *= 0.3
        self.first = nn.Parameter(torch.randn(1, channels, 8) * 0.2)
        self.inner = nn.Parameter(inner)
        self.last = nn.Parameter(torch.randn(1, 4, 9 * channels) * spread * 0.1)

    def forward(self, image: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
        def kernels(stack: Tensor) -> tuple[Tensor, ...]:
            return tuple(stack.to(precision).unflatten(2, (3, 3, -1)).permute(0, 1, 4, 2, 3).unbind())

        height, width = image.shape[2:]
        padded = functional.pad(image, (1, 1, 1, 1), mode="replicate")[:, 0]
        around = [padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3) if (x, y) != (1, 1)]
        differences = (torch.stack(around, 3) - image[:, 0, :, :, None]).to(precision)
        features = (differences @ self.first[0].to(precision).T).permute(0, 3, 1, 2)
        inner = kernels(self.inner)
        for before, after in zip(inner[::2], inner[1::2], strict=True):
            hidden = functional.conv2d(features, before, padding=1).relu_()
            features = functional.conv2d(hidden, after, padding=1).add_(features)
        detail = functional.conv2d(features, kernels(self.last)[0], padding=1)
        return functional.pixel_shuffle(image + detail, 2)

    def save(self, path: Path) -> None:
        """Little-endian f32: layer after layer, each as [input, dy, dx, output]. The first one's centre is zero."""
        first = torch.cat([self.first[..., :4], 0 * self.first[..., :1], self.first[..., 4:]], 2)
        stacks = [stack.unflatten(2, (9, -1)).permute(0, 3, 2, 1).flatten() for stack in (first, self.inner, self.last)]
        torch.cat(stacks).detach().cpu().numpy().astype("<f4").tofile(path)
