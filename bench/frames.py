"""Frames whose motions are known, drawn exactly where they lie, for the benchmarks of align and drizzle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

Floats = NDArray[np.float64]


@dataclass
class Scene:
    """Gaussian spots. Places count from the middle of the page, to the right and down."""

    places: Floats
    fluxes: Floats
    sigmas: Floats

    def draw(self, side: int, motion: Floats | tuple[float, float, float] = (0, 0, 0), scale: int = 1) -> Floats:
        """The mean light in each pixel, after a clockwise turn in degrees and then a shift."""
        x, y, degrees = motion
        moved = (self.places @ [1, 1j]) * np.exp(1j * np.radians(degrees)) + complex(x, y)
        length = side * scale
        image = np.zeros((length, length))
        for place, flux, sigma in zip(moved * scale, self.fluxes * scale**2, self.sigmas * scale, strict=True):
            spans = []
            shares = []
            for middle in (place.imag + length / 2, place.real + length / 2):
                first, last = (min(max(int(middle + reach), 0), length) for reach in (-5 * sigma - 1, 5 * sigma + 2))
                spans.append(slice(first, last))
                shares.append(np.diff(erf((np.arange(first, last + 1) - middle) / (sigma * 2**0.5))) / 2)
            image[spans[0], spans[1]] += flux * np.outer(*shares)
        return image


def stars(
    random: np.random.Generator, side: int, count: int, sigma: float, faintest: float = 1500, brightest: float = 2e5
) -> Scene:
    """About `count` stars in a frame, and more around it. Most are faint."""
    total = 4 * count
    fluxes = np.minimum(faintest / random.uniform(size=total), brightest)
    return Scene(random.uniform(-side, side, (total, 2)), fluxes, np.full(total, sigma))


def cells(random: np.random.Generator, side: int, count: int) -> Scene:
    """About `count` soft bodies in a frame, each with 25 granules."""
    bodies = random.uniform(-side, side, (4 * count, 2))
    granules = np.repeat(bodies, 25, axis=0) + random.normal(0, 7, (25 * len(bodies), 2))
    sigmas = np.concatenate([random.uniform(7, 11, len(bodies)), random.uniform(1.5, 3, len(granules))])
    peaks = np.concatenate([np.full(len(bodies), 300), random.uniform(30, 150, len(granules))])
    return Scene(np.vstack([bodies, granules]), peaks * 2 * np.pi * sigmas**2, sigmas)


def trail(random: np.random.Generator, side: int) -> Floats:
    """A satellite's, at any angle and near the middle. It is from 20 to 1,400 times as bright as the sky's noise."""
    rows, columns = np.mgrid[:side, :side] - side / 2
    angle = random.uniform(0, np.pi)
    distances = columns * np.cos(angle) + rows * np.sin(angle) - random.uniform(-side / 6, side / 6)
    light: Floats = 10 ** random.uniform(2.5, 4.3) * np.exp(-0.5 * (distances / 1.3) ** 2)
    return light


def vignetting(places: NDArray[np.complex128], side: int) -> Floats:
    """The share of the light that reaches places, which count from the middle. The corners get half."""
    shares: Floats = 1 - (np.abs(places) / (side - 1)) ** 2
    return shares


def pixel_places(side: int) -> NDArray[np.complex128]:
    from_middle = np.arange(side) - (side - 1) / 2
    return np.asarray(np.add.outer(1j * from_middle, from_middle), np.complex128)


def expose(random: np.random.Generator, light: Floats, has_faults: bool = True) -> Floats:
    """Adds a sky of 200 and photon noise. The faults are corners at half the light, and 1 hot pixel in 500."""
    side = len(light)
    mean = light + 200
    if has_faults:
        mean = mean * vignetting(pixel_places(side), side)
        sensor = np.random.default_rng(0)
        count = side * side // 500
        mean.flat[sensor.integers(side * side, size=count)] += 10 ** sensor.uniform(2, 4.5, count)
    return mean + np.sqrt(mean) * random.standard_normal(mean.shape, dtype=np.float32)
