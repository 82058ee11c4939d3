"""Pairs of small and large patches, drawn at random on the GPU."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter
from synthetic import Pixels, dead_leaves, printed_page, star_field
from torch import Tensor
from torch.nn import functional

# Bicubic (a = -0.5) widened for halving, and the mean of two pixels, as a sensor takes it.
BICUBIC = [weight / 256 for weight in (-3, -9, 29, 111, 111, 29, -9, -3)]
AREA = [0, 0, 0, 0.5, 0.5, 0, 0, 0]
MARGIN = 3


@dataclass
class Kind:
    """`by_area`, `two_level`, `noisy` and `inverted` are the chances of each for a patch."""

    images: list[Pixels]
    share: float
    by_area: float = 0
    two_level: float = 0
    noisy: float = 0
    most_noise: float = 20
    inverted: float = 0.5
    # The step to which the small patch is rounded.
    count: float = 1
    # Whether the truth has no halos, so that any in the result are ringing.
    clean_edges: bool = False


def kinds(photographs: list[Path]) -> list[Kind]:
    def scales(path: Path) -> list[Pixels]:
        """The photographs were reduced, and are sharper than most instruments' images. So some copies are enlarged."""
        image, copies = Image.open(path).convert("F"), []
        for scale in (0.6, 0.75, 0.9, 1, 1, 1.15, 1.3, 1.5):
            size = (round(image.width * scale), round(image.height * scale))
            copies.append(image.resize(size, Image.Resampling.BICUBIC))
        for degrees in (11, 23, 37):
            turned, side = image.rotate(degrees, Image.Resampling.BICUBIC), 0.7 * min(image.size)
            left, top = (image.width - side) / 2, (image.height - side) / 2
            copies.append(turned.crop((left, top, left + side, top + side)))
        return [np.asarray(copy).clip(0, 255) for copy in copies]

    def softened(index: int) -> Pixels:
        return np.asarray(Image.open(photographs[index]).filter(ImageFilter.GaussianBlur(1 + index % 3)), np.float32)

    with ThreadPoolExecutor() as pool:
        sharp = [image for images in pool.map(scales, photographs) for image in images]
        soft = list(pool.map(softened, range(len(photographs))))
        leaves, pages, stars = (list(pool.map(make, range(32))) for make in (dead_leaves, printed_page, star_field))
    return [
        Kind(sharp, 0.82, noisy=0.02, inverted=0.15),
        Kind(soft, 0.04, noisy=0.6),
        Kind(leaves, 0.07, by_area=0.2, noisy=0.1, clean_edges=True),
        Kind(pages, 0.035, by_area=0.65, two_level=0.15, noisy=0.3, most_noise=10, inverted=0.3, clean_edges=True),
        Kind(stars, 0.035, by_area=1, noisy=0.8, most_noise=5, inverted=0.2, count=1e-3, clean_edges=True),
    ]


def halve(images: Tensor, taps: list[float]) -> Tensor:
    """Loses MARGIN pixels of each side."""
    for _ in range(2):
        length = images.shape[-1] - 2 * MARGIN
        parts = [weight * images[..., tap : tap + length : 2] for tap, weight in enumerate(taps) if weight]
        images = sum(parts[1:], parts[0]).mT
    return images


class Samples:
    def __init__(self, kinds: list[Kind], device: str) -> None:
        rows, chances, offset = [], [], 0
        for kind in kinds:
            for image in kind.images:
                habits = [kind.by_area, kind.two_level, kind.noisy, kind.most_noise, kind.inverted, kind.count]
                rows.append([offset, *image.shape, *habits, kind.clean_edges])
                chances.append(kind.share * image.size**0.25 / sum(other.size**0.25 for other in kind.images))
                offset += image.size
        pixels = np.concatenate([image.ravel() for kind in kinds for image in kind.images])
        self.pixels = torch.from_numpy(pixels).to(device)
        self.rows = torch.tensor(rows, dtype=torch.float64, device=device)
        self.chances = torch.tensor(chances, device=device)

    def draw(self, count: int, side: int) -> tuple[Tensor, Tensor, Tensor]:
        """Small patches of this side, their truths, and for each whether its edges are clean."""
        device, span = self.pixels.device, 2 * (side + MARGIN)

        def uniform() -> Tensor:
            return torch.rand(count, 1, 1, 1, device=device)

        def either(chance: Tensor | float, this: Tensor, that: Tensor) -> Tensor:
            return torch.where(uniform() < chance, this, that)

        rows = self.rows[torch.multinomial(self.chances, count, replacement=True)].T[..., None, None, None]
        offset, height, width = rows[:3].long()
        by_area, two_level, noisy, most_noise, inverted, step, clean_edges = rows[3:].float()
        along = torch.arange(span, device=device)
        y = (uniform() * (height - span)).long() + either(0.5, along, along.flip(0)).mT
        x = (uniform() * (width - span)).long() + either(0.5, along, along.flip(0))
        large = self.pixels[offset + y * width + x]
        large = either(0.5, large, large.mT)
        large = either(0.5, large, 255 * (large / 255) ** (0.7 * 2 ** uniform()))

        small = either(by_area, halve(large, AREA), halve(large, BICUBIC))
        small = either(two_level, 255.0 * (small > 128), small)
        # Stored images are often clipped, but not when their range has room to spare.
        small = either(0.3, small.clamp(0, 255), small)
        gain = (0.7 + 0.3 * uniform()) * (1 - 2 * (uniform() < inverted).float())
        small, large = gain * small, gain * large[..., MARGIN:-MARGIN, MARGIN:-MARGIN]

        # Noise is to be kept as it is: neither sharpened nor removed.
        noise = (uniform() < noisy) * most_noise * 0.08 ** uniform() * torch.randn_like(small)
        large = large + functional.interpolate(noise, scale_factor=2, mode="bicubic")
        return ((small + noise) / step).round() * step, large, clean_edges
