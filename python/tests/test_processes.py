"""The interpreter and its workers. Each test has an interpreter of its own, most with a GPU that has a fault."""

import os
import subprocess
import sys
import time

import psutil
import pytest

PRELUDE = """
import os, signal, sys, threading, time, warnings
import numpy as np, psutil, greyscope
warnings.simplefilter("error")
image = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64)
def flips(**options):
    return np.array_equal(greyscope.run(image, "flip:axis=vertical", **options), image[::-1])
"""


def start(script, **environment):
    command = [sys.executable, "-c", PRELUDE + script]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def printed_by(process):
    try:
        printed, _ = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 0
    return printed.strip()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def faulty_gpu(faulty_library, tmp_path):
    """A worker that hangs writes its ID to the file that `HUNG` names."""
    return {"POCL_DEVICES": "pthread pthread", "OPENCL_LAYERS": str(faulty_library), "HUNG": str(tmp_path / "hung")}


def test_one_worker_serves_every_call_and_only_it_loads_the_driver():
    script = """
workers = set()
for _ in range(3):
    assert flips()
    workers.update(psutil.Process().children())
def has_driver(process):
    return any("libpocl" in mapping.path for mapping in process.memory_maps())
print([has_driver(process) for process in [psutil.Process(), *workers]])
"""
    assert printed_by(start(script)) == "[False, True]"


def test_a_crash_is_a_warning_or_without_fallback_an_exception(faulty_gpu):
    script = """
with warnings.catch_warnings(record=True, action="always") as caught:
    assert flips()
print(*(f"{warning.category.__name__}: {warning.message}" for warning in caught))
try:
    flips(fallback=False)
except greyscope.Error as error:
    print(error)
"""
    warning, error = printed_by(start(script, FAULT="launch-crash", **faulty_gpu)).splitlines()
    assert warning.startswith("FallbackWarning: Posing GPU crashed") and "Ran on the CPU" in warning
    assert error.startswith("Posing GPU crashed") and "Fallback is off" in error


def test_other_threads_run_during_a_hang_and_ctrl_c_ends_it(faulty_gpu):
    script = """
# A job that a shell puts in the background starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    while not os.path.exists(os.environ["HUNG"]):
        time.sleep(0.02)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    flips(timeout=600)
except KeyboardInterrupt:
    print(flips(device="cpu"), psutil.pid_exists(int(open(os.environ["HUNG"]).read())))
"""
    assert printed_by(start(script, FAULT="launch-hang", **faulty_gpu)) == "True False"


def test_a_hung_worker_ends_with_an_interpreter_that_is_killed(faulty_gpu, tmp_path):
    hung = tmp_path / "hung"
    with start("flips(timeout=600)", FAULT="launch-hang", **faulty_gpu) as process:
        try:
            wait_for(lambda: hung.exists() and hung.read_text())
        finally:
            process.kill()
    wait_for(lambda: has_ended(int(hung.read_text())))


def test_a_forked_process_is_refused_and_leaves_its_parent_sound():
    script = """
assert flips()
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    try:
        flips()
    except greyscope.Error as error:
        print("spawn" in str(error), end=" ")
    sys.exit()
os.wait()
print(flips(fallback=False))
"""
    assert printed_by(start(script)) == "True True"


def test_the_interpreter_ends_quietly_while_a_daemon_thread_is_at_work():
    script = """
large = np.ones((3000, 3000), np.float32)
has_run = threading.Event()
def work():
    while True:
        greyscope.run(large)
        has_run.set()
threading.Thread(target=work, daemon=True).start()
has_run.wait()
time.sleep(0.005)
"""
    assert printed_by(start(script)) == ""
