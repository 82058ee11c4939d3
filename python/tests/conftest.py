import os
from pathlib import Path

import numpy as np
import pytest

# Workers read this when the first call starts them.
os.environ["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors/pocl.icd"


@pytest.fixture
def stack():
    """Noisy spots that drift and brighten from page to page, so that no two chunks have the same statistics."""
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:150, :170]
    spots = random.uniform((0, 0, 200), (150, 170, 3000), (60, 3))
    pages = []
    for page in range(5):
        glows = [peak * np.exp(-((rows - y - page) ** 2 + (columns - x + 1.5 * page) ** 2) / 8) for y, x, peak in spots]
        pages.append(random.poisson(100 + 20 * page + columns + sum(glows)))
    return np.array(pages, np.uint16)


@pytest.fixture
def faulty_library():
    path = Path(__file__).parents[2] / "target/debug/examples/libfaulty_opencl.so"
    assert path.exists(), "build it with `cargo build --examples`"
    return path
