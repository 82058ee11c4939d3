"""Images of kinds that photographs lack: hard edges, print, stars and cells. Values run from 0 to 255."""

import string
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage, spatial

SIDE = 640
FINER = 4

Pixels = NDArray[np.float32]


def reduced(canvas: Image.Image, blur: float) -> Pixels:
    return np.asarray(canvas.filter(ImageFilter.GaussianBlur(blur * FINER)).reduce(FINER), np.float32)


def dead_leaves(seed: int) -> Pixels:
    """Disks, triangles and lines that cover each other, with as many small ones as nature has."""
    random = np.random.default_rng(seed)
    canvas = Image.new("L", (SIDE * FINER,) * 2, 128)
    draw = ImageDraw.Draw(canvas)
    for _ in range(9000):
        centre = random.uniform(0, SIDE * FINER, 2)
        radius = FINER * min(3 / random.uniform() ** 0.7, 120)
        corners = [tuple(centre + radius * random.normal(size=2)) for _ in range(3)]
        grey, shape = int(random.integers(256)), random.uniform()
        if shape < 0.55:
            draw.ellipse([*(centre - radius), *(centre + radius)], grey)
        elif shape < 0.85:
            draw.polygon(corners, grey)
        else:
            draw.line(corners, grey, int(random.integers(FINER, 4 * FINER)))
    return reduced(canvas, random.uniform(0.2, 0.9))


def printed_page(seed: int) -> Pixels:
    random = np.random.default_rng(seed)
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    fonts = sorted(path for name in ("DejaVu*", "STIXGeneral*") for path in folder.glob(name))
    fonts = [path for path in fonts if "Display" not in path.name]
    canvas = Image.new("L", (SIDE * FINER,) * 2, 255)
    draw, top = ImageDraw.Draw(canvas), 0
    letters = list(4 * string.ascii_lowercase + string.ascii_uppercase + string.digits + ".,-()=" + 24 * " ")
    while top < SIDE * FINER:
        size = int(FINER * 16 * 4 ** random.uniform())
        font = ImageFont.truetype(fonts[random.integers(len(fonts))], size)
        draw.text((0, top), "".join(random.choice(letters, 100)), 0, font)
        top += int(1.25 * size)
    tilted = canvas.rotate(random.normal(0, 2) * (seed % 2), Image.Resampling.BILINEAR, fillcolor=255)
    return reduced(tilted, random.uniform(0, 0.7))


def star_field(seed: int) -> Pixels:
    """From hot pixels to well-sampled stars, some of them saturated."""
    random = np.random.default_rng(seed)
    sky, reach = np.full((SIDE, SIDE), 10, np.float32), 24
    width, wings = 0.7 * 7 ** random.uniform(), random.uniform(2.5, 12)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    for _ in range(random.integers(150, 900)):
        top, left = random.integers(0, SIDE - 2 * reach - 1, 2)
        distance = (x - random.uniform(-1, 1)) ** 2 + (y - random.uniform(-1, 1)) ** 2
        star = (1 + distance / (wings * width**2)) ** -wings
        sky[top : top + 2 * reach + 1, left : left + 2 * reach + 1] += 400 * random.uniform() ** 4 * star
    return np.minimum(sky, 255)


def mottled(random: np.random.Generator, slope: float) -> Pixels:
    """Noise of deviation 1, whose amplitude falls with this power of the frequency."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))
    spectrum = np.fft.rfft2(random.normal(size=(SIDE, SIDE))) / (frequency + random.uniform(0.003, 0.03)) ** slope
    field = np.fft.irfft2(spectrum)
    return np.asarray((field - field.mean()) / field.std(), np.float32)


def strands(random: np.random.Generator, count: int, length: float, bend: float, width: float) -> Pixels:
    """Curves that run side by side where they are straight. They add up where they cross."""
    total = np.zeros((SIDE, SIDE), np.float32)
    heading = random.uniform(0.1, 1.5) * mottled(random, 3) + random.uniform(0, np.pi)
    for _ in range(3):
        canvas = Image.new("L", (2 * SIDE,) * 2)
        draw = ImageDraw.Draw(canvas)
        for x, y in random.integers(0, SIDE, (count // 3 + 1, 2)):
            turns = random.normal(0, bend, 2 + int(random.exponential(length) / 3))
            angles = heading[y, x] + random.normal(0, 0.15 + 4 * bend) + np.cumsum(turns)
            points = 2 * np.array([x, y]) + 6 * np.cumsum(np.stack([np.cos(angles), np.sin(angles)], 1), 0)
            thickness = max(1, round(2 * width * random.uniform(0.6, 1.5)))
            draw.line(points.ravel().tolist(), int(255 * random.uniform(0.4, 1) ** 2), thickness, "curve")
        total += np.asarray(canvas.reduce(2), np.float32) / 255
    return total


def bodies(random: np.random.Generator, count: int, radius: float) -> tuple[Pixels, Pixels]:
    """Crowded round bodies of different brightness, and the walls between them."""
    y, x = np.mgrid[:SIDE, :SIDE]
    warped = np.stack([along + random.uniform(1, 9) * mottled(random, 3) for along in (x, y)], 2)
    distances, nearest = spatial.KDTree(random.uniform(0, SIDE, (count, 2))).query(warped, 2)
    gap = distances[..., 1] - distances[..., 0]
    depth = np.minimum(radius * random.uniform(0.7, 1.2, count)[nearest[..., 0]] - distances[..., 0], gap - 2)
    insides = (depth / random.uniform(1, 5)).clip(0, 1) * random.uniform(0.3, 1, count)[nearest[..., 0]]
    return insides, np.exp(-((gap / random.uniform(1, 4)) ** 2))


def cells(seed: int) -> Pixels:
    """Fibres, tubules, spots, nuclei and membranes, as a fluorescence microscope blurs them."""
    random = np.random.default_rng(seed)

    def between(least: float, most: float) -> float:
        return float(least * (most / least) ** random.uniform())

    def texture(depth: float) -> Pixels:
        return np.asarray(np.exp(depth * mottled(random, random.uniform(0.7, 1.8))), np.float32)

    def structure(kind: int) -> Pixels:
        if kind == 0:
            return strands(random, int(between(100, 1200)), between(50, 250), between(0.01, 0.1), between(0.6, 2.5))
        if kind == 1:
            return strands(random, int(between(300, 2500)), between(4, 30), between(0.15, 0.5), between(1.5, 4))
        if kind == 2:
            spots = random.exponential(1, (SIDE, SIDE)) * (random.random((SIDE, SIDE)) < between(0.001, 0.05))
            return np.asarray(ndimage.gaussian_filter(spots, between(0.6, 2.5)), np.float32)
        if kind == 3:
            radius = between(7, 55)
            return bodies(random, int(between(0.04, 0.3) * (SIDE / radius) ** 2) + 2, radius)[0]
        if kind == 4:
            insides, walls = bodies(random, int(between(40, 1500)), 100)
            return walls + between(0.02, 0.5) * insides
        return texture(between(0.2, 0.8))

    image = np.zeros((SIDE, SIDE))
    cytoplasm = (mottled(random, 2.5) * between(1, 6) + random.uniform(0, 3)).clip(0, 1)
    for index, kind in enumerate([seed % 6, *random.integers(6, size=random.integers(3))]):
        part = structure(kind) * texture(between(0.1, 0.6)) * (1 if kind == 3 else cytoplasm)
        image += part / np.percentile(part, 99.5) * (between(0.05, 0.7) if index else 1)
    image += between(0.01, 0.25) * cytoplasm * texture(between(0.1, 0.6))
    out_of_focus = between(0.05, 1.5) * ndimage.gaussian_filter(image, between(3, 15))
    image = ndimage.gaussian_filter(image, between(0.6, 2.2)) + out_of_focus
    return np.asarray(image * 255 / image.max(), np.float32)
