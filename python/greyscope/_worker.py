"""A worker process, which holds one OpenCL driver. It loads the native module alone, and so starts quickly."""

import os
import sys


def command() -> tuple[str, list[str]]:
    """The program and the arguments that run this file, free of the user's packages and start-up code."""
    return sys.executable, ["-I", "-S", __file__]


if __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    __import__("_native").serve()
