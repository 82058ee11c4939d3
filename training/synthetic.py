"""Images of kinds that photographs lack: hard edges, print and stars. Values run from 0 to 255."""

import string
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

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
