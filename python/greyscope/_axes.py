"""An array has some of the five axes, in any order. The native module always has all of them, as TCZYX."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import NDArray

from ._messages import UsageError

ALL = "TCZYX"
# A picture has at most so many colours.
MOST_COLOURS = 4

# The start and the end along each of the five axes.
Region = Sequence[tuple[int, int]]
# A slice for each of an array's own axes.
Index = tuple[slice, ...]


def whole(extent: Sequence[int]) -> Region:
    return [(0, length) for length in extent]


def relative(region: Region, outer: Region) -> Region:
    """Counted from the start of the outer region."""
    return [(start - origin, end - origin) for (start, end), (origin, _) in zip(region, outer, strict=True)]


class Axes:
    def __init__(self, letters: str) -> None:
        self.letters = letters
        # Of each of the array's axes among the five. Pages with no stated meaning lie along Z.
        self.places = [ALL.index(letter) for letter in letters.replace("I", "Z")]

    @classmethod
    def of_array(cls, shape: tuple[int, ...], stated: str | None) -> Self:
        if len(shape) < 2 or 0 in shape:
            raise UsageError(f"An array of shape {shape} is no image; it needs rows and columns, and pixels in them.")
        if stated is None:
            if len(shape) > 3:
                raise UsageError(f"State what the {len(shape)} axes are, as with axes={ALL[-len(shape) :]!r}.")
            if len(shape) == 3 and shape[-1] <= MOST_COLOURS:
                raise UsageError(f"Shape {shape} may be a picture in colour; state axes='YXC', or 'ZYX' for a stack.")
            return cls("IYX"[-len(shape) :])
        letters = stated.upper()
        known = set(letters.replace("I", "Z")) & set(ALL)
        if len(known) != len(letters) or not known >= {"Y", "X"}:
            raise UsageError(f"axes must have Y and X, and may have T, C, and Z or I, once each; not {stated!r}.")
        if len(letters) != len(shape):
            raise UsageError(f"axes={stated!r} names {len(letters)} axes, but the array's shape is {shape}.")
        return cls(letters)

    def of_result(self, before: Sequence[int], after: Sequence[int]) -> "Axes":
        """An axis of pages that the steps have cut down to one is dropped."""
        kept = [
            letter
            for letter, place in zip(self.letters, self.places, strict=True)
            if letter in "YX" or after[place] > 1 or before[place] == 1
        ]
        return Axes("".join(kept))

    def extent(self, shape: Sequence[int]) -> list[int]:
        return [shape[self.places.index(place)] if place in self.places else 1 for place in range(len(ALL))]

    def shape(self, region: Region) -> tuple[int, ...]:
        return tuple(region[place][1] - region[place][0] for place in self.places)

    def index(self, region: Region) -> Index:
        return tuple(slice(*region[place]) for place in self.places)

    def view(self, block: NDArray[Any]) -> NDArray[Any]:
        """A block of all five axes, with just these."""
        others = [place for place in range(len(ALL)) if place not in self.places]
        return block.transpose(others + self.places).squeeze(tuple(range(len(others))))
