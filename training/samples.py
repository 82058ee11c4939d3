"""Clean patches, drawn at random on the GPU."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter
from synthetic import Pixels, cells, dead_leaves, printed_page, star_field
from torch import Tensor

SYNTHETIC = {
    "leaves": (dead_leaves, 48),
    "pages": (printed_page, 32),
    "stars": (star_field, 64),
    "cells": (cells, 192),
}


def resized_and_turned(path: Path) -> list[Pixels]:
    """The photographs were reduced, and are sharper than most instruments' images. So some copies are enlarged."""
    image = Image.open(path).convert("F")
    copies = []
    for scale in (0.6, 0.75, 0.9, 1, 1, 1.15, 1.3, 1.5):
        size = (round(image.width * scale), round(image.height * scale))
        copies.append(image.resize(size, Image.Resampling.BICUBIC))
    for degrees in (11, 23, 37):
        side = 0.7 * min(image.size)
        left, top = (image.width - side) / 2, (image.height - side) / 2
        copies.append(image.rotate(degrees, Image.Resampling.BICUBIC).crop((left, top, left + side, top + side)))
    return [np.asarray(copy).clip(0, 255) for copy in copies]


def images_by_kind(photographs: list[Path]) -> dict[str, list[Pixels]]:
    def softened(index: int) -> Pixels:
        return np.asarray(Image.open(photographs[index]).filter(ImageFilter.GaussianBlur(1 + index % 3)), np.float32)

    with ProcessPoolExecutor() as processes, ThreadPoolExecutor() as threads:
        drawn = {kind: processes.map(draw, range(count)) for kind, (draw, count) in SYNTHETIC.items()}
        sharp = [image for images in threads.map(resized_and_turned, photographs) for image in images]
        soft = list(threads.map(softened, range(len(photographs))))
        return {"sharp": sharp, "soft": soft} | {kind: list(images) for kind, images in drawn.items()}


class Chance:
    """Random choices, one for each patch of a batch."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count = count
        self.device = device

    def uniform(self, least: float = 0, most: float = 1) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).uniform_(least, most)

    def logarithmic(self, least: float, most: float) -> Tensor:
        return least * (most / least) ** self.uniform()

    def happens(self, chance: Tensor | float) -> Tensor:
        return self.uniform() < chance

    def either(self, chance: Tensor | float, this: Tensor, that: Tensor) -> Tensor:
        return torch.where(self.happens(chance), this, that)

    def sign(self, chance_of_minus: Tensor | float) -> Tensor:
        return 1 - 2 * self.happens(chance_of_minus).float()


class Samples:
    def __init__(self, images: dict[str, list[Pixels]], device: torch.device) -> None:
        self.kinds = list(images)
        self.device = device
        rows = []
        offset = 0
        for index, of_kind in enumerate(images.values()):
            for image in of_kind:
                rows.append([offset, *image.shape, index])
                offset += image.size
        self.rows = torch.tensor(rows, device=device)
        every_image = [image for of_kind in images.values() for image in of_kind]
        self.pixels = torch.cat([torch.from_numpy(image).to(device).flatten() for image in every_image])

    def draw(self, count: int, side: int, habits: dict[str, tuple[float, ...]]) -> tuple[Tensor, Tensor]:
        """Patches, and the habits of each one's kind. The first of a kind's habits is its share of the patches."""
        table = torch.tensor([habits[kind] for kind in self.kinds], device=self.device)
        _, heights, widths, kinds = self.rows.T
        sizes = (heights * widths) ** 0.25 * (torch.minimum(heights, widths) > side)
        totals = torch.zeros_like(table[:, 0]).index_add_(0, kinds, sizes)
        chosen = torch.multinomial(sizes * (table[:, 0] / totals)[kinds], 2 * count, replacement=True)
        offset, height, width, kind = self.rows[chosen].T[..., None, None, None]
        chance = Chance(2 * count, self.device)
        corner = (
            offset + (chance.uniform() * (height - side)).long() * width + (chance.uniform() * (width - side)).long()
        )

        # Flat patches teach little, so fewer of them are kept.
        along = torch.arange(side, device=self.device)
        probes = corner + along[::8, None] * width + along[::8]
        detail = (self.pixels[probes] - self.pixels[probes + 1]).square().mean((1, 2, 3)).sqrt().clamp(0.2, 4)
        # Each kind keeps its share, however smooth it is.
        kind = kind.flatten()
        detail *= (table[:, 0] / torch.zeros_like(totals).index_add_(0, kind, detail))[kind]
        kept = torch.multinomial(detail, count)[torch.randperm(count, device=self.device)]

        chance = Chance(count, self.device)
        y = chance.either(0.5, along, along.flip(0)).mT
        x = chance.either(0.5, along, along.flip(0))
        patches = self.pixels[corner[kept] + y * width[kept] + x]
        return chance.either(0.5, patches, patches.mT), table[kind[kept]].T[..., None, None, None]
