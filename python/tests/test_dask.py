"""A Dask array gives the pixels of a single run, however it is cut."""

import dask.array as da
import greyscope
import numpy as np
import pytest
import tifffile
from dask.distributed import Client

CHUNKS = (2, 70, 61)

# One for each way in which a step depends on its input.
RECIPES = [
    ["median:radius=1,z=1", "scale-up2", "unsharp"],
    ["resize:scale=0.37,z=1.7"],
    ["project:method=median", "rotate:degrees=90", "bin:factor=2"],
    ["reslice", "crop:x=70,width=30,height=3"],
    ["gaussian", "invert", "erode:radius=3,z=1", "levels"],
    ["flatten:radius=5", "threshold:window=5"],
    ["bilateral:sigma=1"],
    ["clahe", "gaussian:z=1"],
    ["levels:scope=page"],
    ["align", "project:method=mean"],
    ["select:z=1..3", "drizzle"],
    ["crop:width=40,height=40", "deconvolve:sigma=0.8,z=0.6,iterations=2"],
]


def assert_as_single_run(array, steps, chunks=CHUNKS, **options):
    expected = greyscope.run(array, *steps, **options)
    lazy = greyscope.run(da.from_array(array, chunks), *steps, **options)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize("steps", RECIPES, ids=" ".join)
def test_chunks_give_the_pixels_of_a_single_run(stack, steps):
    assert_as_single_run(stack, steps, device="builtin")


def test_missing_pixels_are_filled_from_other_chunks(stack):
    masked = np.ma.masked_array(stack)
    masked[1:3, 60:80, 50:70] = np.ma.masked
    assert_as_single_run(masked, ["gaussian:sigma=2,z=0.5"], device="builtin")


def test_each_of_many_channels_has_its_own_statistics(stack):
    channels = np.stack([stack[0, :30, :30] + 50 * channel for channel in range(40)], axis=-1)
    assert_as_single_run(channels, ["invert"], chunks=(20, 20, 16), axes="YXC", device="builtin")


def test_low_counts_give_floats_in_every_chunk(stack):
    with pytest.warns(greyscope.NoticeWarning, match="f32"):
        assert_as_single_run((stack > 1500).astype(np.uint8), ["gaussian"], device="builtin")


def test_a_named_file_is_found_after_a_change_of_folder(stack, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "dark.tif", stack[0])
    monkeypatch.chdir(tmp_path)
    lazy = greyscope.run(da.from_array(stack, CHUNKS), "calibrate:dark=dark.tif", device="builtin")
    monkeypatch.chdir("..")
    np.testing.assert_array_equal(lazy.compute(), stack.astype(np.float32) - stack[0])


def test_only_the_chunks_that_are_needed_are_computed(stack):
    computed = []

    def note(block, block_id=None):
        computed.append(block_id)
        return block

    array = da.from_array(stack, (1, 50, -1)).map_blocks(note, meta=stack[:0, :0, :0])
    lazy = greyscope.run(array, "median:radius=2", "scale-up2", dtype=np.uint16, device="builtin")
    assert computed == [] and lazy.chunksize == (1, 100, 340)
    lazy[3, :100].compute()
    assert sorted(computed) == [(3, 0, 0), (3, 1, 0)]


def test_an_exception_in_a_chunk_reaches_the_caller(stack):
    def fail(block):
        raise OSError("The disk is gone.")

    with pytest.raises(OSError, match="disk is gone"):
        greyscope.run(da.from_array(stack, CHUNKS).map_blocks(fail, meta=stack[:0, :0, :0]), "levels")


def test_a_cluster_gives_the_same_pixels_and_its_warnings(stack):
    with Client(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None):
        assert_as_single_run(stack, ["median:radius=1,z=1", "levels"], fallback=False)
        lazy = greyscope.run(da.from_array(stack, CHUNKS).persist(), "invert", dtype=np.uint8)
        with pytest.warns(greyscope.NoticeWarning, match="clipped"):
            lazy.compute()
