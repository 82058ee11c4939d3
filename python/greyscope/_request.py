"""What the caller asked for, as plain data that can travel to another machine."""

import os
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import DTypeLike

from ._messages import UsageError

# NumPy's codes for the types that steps work in, the narrowest first.
CODES = ("u1", "u2", "i2", "f4")


@dataclass(frozen=True)
class Request:
    steps: tuple[str | os.PathLike[str], ...]
    # Files that the steps name are found from here.
    folder: str
    device: str
    # Of the result's type, if that is settled.
    code: str | None
    fallback: bool
    memory: int | None
    timeout: timedelta | None

    def __post_init__(self) -> None:
        for step in self.steps:
            if not isinstance(step, str | os.PathLike):
                raise TypeError(f"Give each step as an argument of its own, as text or a recipe's Path; not {step!r}.")
        if not isinstance(self.device, str):
            raise TypeError(f"device must be text, such as 'gpu' or a device's id; not {self.device!r}.")
        if self.memory is not None and not (isinstance(self.memory, int) and self.memory > 0):
            raise UsageError(f"memory must be a whole number of bytes above 0, not {self.memory!r}.")
        if self.timeout is not None and self.timeout <= timedelta():
            raise UsageError("timeout must be a number of seconds above 0.")


def code_of_result(dtype: DTypeLike) -> str:
    code = np.dtype(dtype).str[1:]
    if code not in CODES:
        raise UsageError(f"dtype must be uint8, uint16, int16 or float32, not {np.dtype(dtype)}.")
    return code
