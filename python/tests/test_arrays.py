"""NumPy arrays in and out. Any warning that a test does not expect fails it."""

import itertools
import logging
from concurrent.futures import ThreadPoolExecutor

import greyscope
import numpy as np
import pytest
from scipy import ndimage

MEDIAN = "median:radius=1,z=1"


def median(volume):
    return ndimage.median_filter(volume, 3, mode="nearest")


def test_scipy_agrees_on_a_volume(stack):
    before = stack.copy()
    result = greyscope.run(stack, MEDIAN, axes="ZYX", fallback=False)
    np.testing.assert_array_equal(result, median(stack), strict=True)
    np.testing.assert_array_equal(stack, before)
    assert result.flags.owndata and result.flags.writeable


def test_a_volume_that_goes_in_many_blocks_is_the_same(stack):
    np.testing.assert_array_equal(greyscope.run(stack, MEDIAN, memory=200_000, fallback=False), median(stack))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda array: array[::-1, 3::2, ::-3],
        np.asfortranarray,
        lambda array: array.astype(">u2"),
        lambda array: np.broadcast_to(array[0], array.shape),
        lambda array: np.frombuffer(b"!" + array.tobytes(), array.dtype, offset=1).reshape(array.shape),
    ],
)
def test_strides_alignment_and_byte_order_change_nothing(stack, arrange):
    array = arrange(stack)
    np.testing.assert_array_equal(greyscope.run(array, MEDIAN), median(array.astype(np.uint16)), strict=True)


def test_axes_may_be_in_any_order_and_channels_never_mix(stack):
    channels = np.stack([stack, stack[::-1] // 2])[..., :20, :30]
    expected = np.stack([median(channel) for channel in channels])
    for order in itertools.permutations(range(4)):
        result = greyscope.run(channels.transpose(order), MEDIAN, axes="".join("CZYX"[axis] for axis in order))
        np.testing.assert_array_equal(result, expected.transpose(order))


def test_the_axes_of_a_result_follow_the_steps(stack):
    def run(array, step, axes):
        return greyscope.run(array, step, axes=axes, device="builtin")

    np.testing.assert_array_equal(run(stack, "project", "ZYX"), stack.max(0), strict=True)
    np.testing.assert_array_equal(run(stack, "select:c=2", "CYX"), stack[1], strict=True)
    np.testing.assert_array_equal(run(stack, "reslice", "ZYX"), stack.transpose(1, 0, 2), strict=True)
    assert run(stack[:1], "scale-up2", "TYX").shape == (1, 300, 340)


@pytest.mark.parametrize(
    ("given", "held"),
    [("?", "u1"), ("u1", "u1"), ("i1", "i2"), (">i2", "i2"), ("f2", "f4"), (">f4", "f4"), ("i8", "f4"), ("f8", "f4")],
)
def test_other_types_keep_their_values(given, held):
    array = np.arange(-6, 6).reshape(3, 4).astype(given)
    np.testing.assert_array_equal(greyscope.run(array), array.astype(held), strict=True)


def test_values_that_float32_cannot_hold_are_told_of():
    for value in (0.1, 2**24 + 1):
        with pytest.warns(greyscope.NoticeWarning, match="rounded to float32"):
            greyscope.run(np.full((2, 2), value))
    with pytest.raises(greyscope.Error, match="beyond 3.4e38"):
        greyscope.run(np.full((2, 2), 1e39))
    assert not np.isfinite(greyscope.run(np.array([[np.nan, np.inf]]))).any()


def test_masked_pixels_are_missing_and_do_not_spread():
    array = np.ma.masked_equal(np.pad(np.full((1, 1), 65535, np.uint16), 9, constant_values=100), 65535)
    result = greyscope.run(array, "gaussian", device="builtin")
    np.testing.assert_allclose(result, np.where(array.mask, np.nan, 100))


def test_notices_are_warnings_at_the_callers_line(stack):
    with pytest.warns(greyscope.NoticeWarning, match=f"{(stack > 255).sum()} pixels were clipped") as caught:
        result = greyscope.run(stack, dtype=np.uint8)
    np.testing.assert_array_equal(result, stack.clip(max=255))
    assert caught[0].filename == __file__


def test_what_auto_chose_is_logged(stack, caplog):
    with caplog.at_level(logging.INFO, "greyscope"):
        greyscope.run(stack, "threshold", device="builtin")
    assert "auto chose threshold:level=" in caplog.text


@pytest.mark.parametrize(
    ("shape", "step", "options", "message"),
    [
        ((8, 8), "blur", {}, "no step called"),
        ((8, 8), "median:radius=-1", {}, "radius must be"),
        ((8, 8), "median", {"device": "nothing"}, "No device matches"),
        ((8, 8), "median", {"dtype": float}, "dtype must be"),
        ((8, 8), "median", {"axes": "ZYX"}, "names 3 axes"),
        ((8, 8, 8), "median", {"axes": "YYX"}, "once each"),
        ((8, 8, 3), "median", {}, "in colour"),
        ((2, 2, 8, 8), "median", {}, "State what the 4 axes are"),
        ((0, 8), "median", {}, "no image"),
    ],
)
def test_mistakes_are_value_errors(shape, step, options, message):
    with pytest.raises(greyscope.UsageError, match=message):
        greyscope.run(np.zeros(shape, np.uint8), step, **options)


def test_complex_numbers_are_refused():
    with pytest.raises(TypeError, match="complex"):
        greyscope.run(np.zeros((8, 8), np.complex64), "median")


def test_a_kernel_runs_as_a_step_but_not_from_a_recipe(stack, tmp_path):
    kernel = tmp_path / "half.cl"
    kernel.write_text(
        "kernel void halve(global const float* src, global float* dst, int width, int height) {\n"
        "    int x = get_global_id(0), y = get_global_id(1);\n"
        "    if (x < width && y < height) dst[y * width + x] = src[y * width + x] / 2;\n}\n"
    )
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('version = 1\n[[step]]\nname = "project"\n')
    with pytest.warns(greyscope.NoticeWarning, match="unchecked"):
        result = greyscope.run(stack, recipe, f"kernel:file={kernel}", dtype="f4")
    np.testing.assert_array_equal(result, stack.max(0) / 2)

    recipe.write_text('version = 1\n[[step]]\nname = "kernel"\nfile = "half.cl"\n')
    with pytest.raises(greyscope.UsageError, match="all your rights"):
        greyscope.run(stack, recipe)


def test_threads_get_their_own_results(stack):
    volumes = [stack + offset for offset in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda volume: greyscope.run(volume, MEDIAN), volumes))
    np.testing.assert_array_equal(np.array(results) - np.arange(16).reshape(-1, 1, 1, 1), [median(stack)] * 16)


def test_devices_are_listed_with_the_best_first():
    assert [(device.id, device.kind, device.usable) for device in greyscope.devices()] == [
        ("pocl:0", "cpu", True),
        ("builtin", "builtin", True),
    ]
