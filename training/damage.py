"""What instruments and files do to an image, on batches of patches with values from 0 to 255."""

import math

import torch
from samples import Chance
from torch import Tensor
from torch.nn import functional

# The small pixels on each side that `reduced` leaves out.
MARGIN = 2
# The example table for luminance in the JPEG standard, which most encoders scale.
JPEG_STEPS = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]


def reduced(images: Tensor, scale: int, by_area: Tensor) -> Tensor:
    """Square patches, by widened bicubic (a = -0.5), or by the mean over each pixel, as a sensor takes it."""
    large = torch.arange(images.shape[-1], device=images.device, dtype=torch.float64)
    small = large[MARGIN : len(large) // scale - MARGIN, None]
    distance = ((large + 0.5) / scale - (small + 0.5)).abs()
    near = (1.5 * distance - 2.5) * distance**2 + 1
    far = ((-0.5 * distance + 2.5) * distance - 4) * distance + 2
    bicubic = torch.where(distance < 1, near, far * (distance < 2))
    matrix = torch.where(by_area, (distance < 0.5).double(), bicubic) / scale
    return (matrix @ images.double() @ matrix.mT).float()


def compressed(images: Tensor, chance: Chance) -> Tensor:
    """As by JPEG at a quality from 15 to 90, on blocks that start anywhere."""
    side = images.shape[-1]
    left, top = torch.randint(8, (2,)).tolist()
    padded = functional.pad(images, (left, 8 - left, top, 8 - top), mode="replicate")
    blocks = padded.unfold(2, 8, 8).unfold(3, 8, 8)
    along = torch.arange(8, device=images.device)
    basis = torch.cos((along + 0.5) * along[:, None] * math.pi / 8) / 2
    basis[0] /= 2**0.5
    coarseness = chance.logarithmic(0.2, 3.3)[..., None, None]
    steps = (torch.tensor(JPEG_STEPS, device=images.device) * coarseness).round()
    spectra = torch.einsum("ij,...jk,lk->...il", basis, blocks - 128, basis)
    blocks = torch.einsum("ji,...jk,kl->...il", basis, (spectra / steps).round() * steps, basis) + 128
    return blocks.transpose(3, 4).flatten(4).flatten(2, 3)[..., top : top + side, left : left + side].round()


def correlated(noise: Tensor, chance: Chance, share: float) -> Tensor:
    """Some patches' noise is spread as a scintillator or interpolation does, or along one axis as a scanner does."""
    width = chance.uniform(0.35, 0.75) * chance.either(0.3, chance.uniform(1, 1.8), torch.ones_like(chance.uniform()))
    width = width * chance.happens(share)
    along = torch.arange(-3, 4, device=noise.device)
    for _ in range(2):
        own = width * chance.uniform(0.85, 1.15) * chance.happens(0.85)
        taps = torch.exp(-0.5 * (along / own.clamp(min=0.01)) ** 2)
        taps = taps / taps.norm(dim=3, keepdim=True)
        spread = torch.zeros_like(noise)
        for index in range(len(along)):
            spread.addcmul_(noise.roll(index - 3, 3), taps[..., index, None])
        noise = spread.mT
    return noise


def with_gaussian_noise(clean: Tensor, chance: Chance) -> Tensor:
    deviation = chance.either(0.65, chance.uniform(8, 50), chance.logarithmic(1, 100))
    return clean + deviation * correlated(torch.randn_like(clean), chance, 0.15)


def with_photon_noise(clean: Tensor, chance: Chance) -> Tensor:
    """From one photon in fifty pixels up. A photomultiplier gives each photon another height."""
    background = chance.logarithmic(0.3, 60) * chance.happens(0.7)
    darkest = clean.amin((2, 3), keepdim=True) * chance.happens(0.5)
    light = clean - darkest + background + 0.01
    mean_count = chance.either(0.65, chance.logarithmic(0.5, 40), chance.logarithmic(0.02, 2000))
    gain = light.mean((2, 3), keepdim=True) / mean_count
    counts = torch.poisson(light / gain)
    # Within the usual spreads, this is close to a sum of so many gamma-distributed heights.
    shape = counts.clamp(min=1) / chance.uniform(0.1, 0.9) ** 2
    heights = (1 - 1 / (9 * shape) + torch.randn_like(clean) / (3 * shape.sqrt())).clamp(min=0) ** 3
    signal = counts * chance.either(0.5, heights, torch.ones_like(heights))
    read_noise = chance.happens(0.6) * chance.logarithmic(0.03, 3) * torch.randn_like(clean)
    return clean + gain * (correlated(signal - light / gain, chance, 0.3) + read_noise)
