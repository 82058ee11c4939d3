"""What each step learns: its inputs with their truths, and how a result is scored."""

from typing import NamedTuple

import torch
from damage import MARGIN, compressed, reduced, with_gaussian_noise, with_photon_noise
from samples import Chance, Samples
from torch import Tensor
from torch.nn import functional

RINGING_WEIGHT = 4


class Upscaling(NamedTuple):
    """`by_area`, `two_level`, `noisy`, `jpeg` and `inverted` are the chances of each for a patch."""

    share: float
    by_area: float = 0
    two_level: float = 0
    noisy: float = 0
    most_noise: float = 20
    jpeg: float = 0
    inverted: float = 0.5
    # The step to which the small patch is rounded.
    rounding: float = 1
    # Whether the truth has no halos, so that any in the result are ringing.
    clean_edges: bool = False


class Denoising(NamedTuple):
    """The chances that a patch's noise is that of photons, and that it is inverted before it gets any."""

    share: float
    photons: float
    inverted: float


UPSCALING: dict[str, tuple[float, ...]] = {
    "sharp": Upscaling(0.83, noisy=0.02, jpeg=0.05, inverted=0.15),
    "soft": Upscaling(0.03, noisy=0.6, jpeg=0.2),
    "leaves": Upscaling(0.06, by_area=0.2, noisy=0.1, jpeg=0.05, clean_edges=True),
    "pages": Upscaling(
        0.035, by_area=0.65, two_level=0.15, noisy=0.3, most_noise=10, jpeg=0.2, inverted=0.3, clean_edges=True
    ),
    "stars": Upscaling(0.03, by_area=1, noisy=0.8, most_noise=5, inverted=0.2, rounding=1e-3, clean_edges=True),
    "cells": Upscaling(0.015, by_area=1, noisy=0.8, most_noise=10, inverted=0.2, rounding=1e-3, clean_edges=True),
}
DENOISING: dict[str, tuple[float, ...]] = {
    "sharp": Denoising(0.62, photons=0.2, inverted=0.15),
    "soft": Denoising(0.06, photons=0.6, inverted=0.3),
    "leaves": Denoising(0.05, photons=0.3, inverted=0.5),
    "pages": Denoising(0.02, photons=0.2, inverted=0.3),
    "stars": Denoising(0.05, photons=0.8, inverted=0.05),
    "cells": Denoising(0.2, photons=0.9, inverted=0.1),
}


def upscaling_lesson(samples: Samples, count: int, side: int, scale: int) -> list[Tensor]:
    large, habits = samples.draw(count, scale * (side + 2 * MARGIN), UPSCALING)
    _, by_area, two_level, noisy, most_noise, jpeg, inverted, rounding, clean_edges = habits
    chance = Chance(count, samples.device)
    large = 255 * (large / 255) ** torch.where(chance.happens(0.5), 1, chance.logarithmic(0.7, 1.4))
    small = reduced(large, scale, chance.happens(by_area))
    small = chance.either(two_level, 255.0 * (small > 128), small)
    # Stored images are often clipped, but not when their range has room to spare.
    small = chance.either(0.3, small.clamp(0, 255), small)
    is_compressed = chance.happens(jpeg)
    small = torch.where(is_compressed, compressed(small, chance), small)
    gain = chance.uniform(0.7, 1) * chance.sign(inverted)
    inside = slice(scale * MARGIN, -scale * MARGIN)

    # Noise is to be kept as it is: neither sharpened nor removed.
    deviation = (chance.happens(noisy) & ~is_compressed) * most_noise * chance.logarithmic(0.08, 1)
    noise = deviation * torch.randn_like(small)
    truth = gain * large[..., inside, inside] + enlarged(noise, scale)
    small = ((gain * small + noise) / rounding).round() * rounding
    least, most = (sign * greatest_nearby(sign * truth, scale) for sign in (-1, 1))
    return [small, truth, least, most, RINGING_WEIGHT * clean_edges]


def enlarged(images: Tensor, scale: int) -> Tensor:
    """By bicubic. For many small patches, a matrix is far quicker than `interpolate`."""
    identity = torch.eye(images.shape[-1], device=images.device)[None, None]
    matrix = functional.interpolate(identity, scale_factor=(1, scale), mode="bicubic")[0, 0]
    return matrix.T @ images @ matrix


def greatest_nearby(images: Tensor, radius: int) -> Tensor:
    across = functional.max_pool2d(images, (1, 2 * radius + 1), 1, (0, radius))
    return functional.max_pool2d(across, (2 * radius + 1, 1), 1, (radius, 0))


def upscaling_loss(result: Tensor, truth: Tensor, least: Tensor, most: Tensor, ringing_weight: Tensor) -> Tensor:
    """A root of each patch's mean square error, plus how far it leaves the range of the truth nearby."""
    error = 4 * ((result - truth).square().mean((1, 2, 3)) + 0.5) ** 0.25
    ringing = (result - result.detach().clamp(least, most)).abs() * ringing_weight
    return error.mean() + ringing.mean()


def denoising_lesson(samples: Samples, count: int, side: int) -> list[Tensor]:
    clean, (_, photons, inverted) = samples.draw(count, side, DENOISING)
    chance = Chance(count, samples.device)
    clean = chance.either(inverted, 255 - clean, clean)
    clean = 255 * (clean / 255) ** torch.where(chance.happens(0.5), 1, chance.logarithmic(0.7, 1.6))
    # Pure noise must grow no structure.
    clean = chance.either(0.02, clean.mean((2, 3), keepdim=True), clean)
    noisy = chance.either(photons, with_photon_noise(clean, chance), with_gaussian_noise(clean, chance))
    is_clean = chance.happens(0.1)
    noisy = torch.where(is_clean, clean, noisy)
    noisy = chance.either(torch.where(is_clean, 0.3, 0.03), compressed(noisy, chance), noisy)
    noisy = chance.either(0.3, noisy.round(), noisy)
    # The network knows no units, so this only gives every patch the same say.
    contrast = (noisy[..., 2:, 2:] - noisy[..., :-2, :-2]).square().mean((2, 3), keepdim=True).sqrt() + 0.3
    gain = chance.sign(0.05) / contrast
    return [gain * noisy, gain * clean]


def denoising_loss(result: Tensor, truth: Tensor) -> Tensor:
    return ((result - truth).square().mean((1, 2, 3)) + 4e-4).sqrt().mean()


def lesson(samples: Samples, count: int, side: int, scale: int) -> list[Tensor]:
    """The network's inputs, and then the rest of `loss`'s arguments."""
    return denoising_lesson(samples, count, side) if scale == 1 else upscaling_lesson(samples, count, side, scale)


def loss(scale: int, result: Tensor, *rest: Tensor) -> Tensor:
    return denoising_loss(result, *rest) if scale == 1 else upscaling_loss(result, *rest)
