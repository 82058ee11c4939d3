"""under_wine.py INSTALLER LINUX_BUILD INTEL_DRIVER [NAME...]: installs Greyscope under Wine, and tests it there.

scripts/test-windows runs it. With no driver in the registry, Wine's own OpenCL.dll passes calls on to PoCL.
"""

import contextlib
import json
import os
import random
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

INSTALLER, LINUX_BUILD, INTEL_DRIVER = (Path(argument).resolve() for argument in sys.argv[1:4])
ROOT = tempfile.TemporaryDirectory(prefix="greyscope-wine-")
PREFIX = Path(ROOT.name) / "prefix"
INSTALLED = PREFIX / "drive_c/Mes programmes é/Greyscope"
TEMPORARY = PREFIX / "drive_c/temporary"
ENVIRONMENT = os.environ | {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    "LC_ALL": "C.UTF-8",
    "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
}

WIDTH, HEIGHT = 200, 150
INPUT = f"P5 {WIDTH} {HEIGHT} 255\n".encode() + random.Random(1).randbytes(WIDTH * HEIGHT)
# In this much memory the job is many tiles.
JOB = ["run", "in.pgm", "-o", "out.pgm", "--step=scale-up2", "--memory=64K", "--overwrite", "--json"]

VENDORS_KEY = r"HKLM\Software\Khronos\OpenCL\Vendors"
DISPLAY_CLASS = "{4d36e968-e325-11ce-bfc1-08002be10318}"
COMPONENT_CLASS = "{5c4c3332-344d-483c-8739-259e934c9cc8}"


def on_windows(path: Path) -> str:
    return "C:\\" + str(path.relative_to(PREFIX / "drive_c")).replace("/", "\\")


def start(*command: str | Path, **variables: str) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    environment = ENVIRONMENT | variables
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True)


def finish(process: subprocess.Popen[str], status: int = 0) -> str:
    stdout, stderr = process.communicate(timeout=120)
    assert process.returncode == status, (process.args, process.returncode, stdout, stderr)
    return stdout


def start_greyscope(*arguments: str, **variables: str) -> subprocess.Popen[str]:
    return start("wine", INSTALLED / "greyscope.exe", *arguments, **variables)


def greyscope(*arguments: str, **variables: str) -> str:
    return finish(start_greyscope(*arguments, **variables))


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def workers() -> list[Path]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_worker = b"__worker" in (process / "cmdline").read_bytes()
            if is_worker and bytes(PREFIX) in (process / "environ").read_bytes():
                found.append(process)
    return found


def wait_until_nothing_is_left() -> None:
    wait_for("the workers to end", lambda: not workers())
    wait_for("the shared memory to go", lambda: not list(TEMPORARY.glob("greyscope-*")))


def assert_right(output: str | Path) -> None:
    """Its pixels are those of the Linux program's reference."""
    Path("judge-in.pgm").write_bytes(INPUT)
    arguments = ["run", "judge-in.pgm", "-o", "judge.pgm", "--step=scale-up2", "--device=builtin", "--overwrite"]
    finish(start(LINUX_BUILD / "greyscope", *arguments))
    pixels = 4 * WIDTH * HEIGHT
    assert Path(output).read_bytes()[-pixels:] == Path("judge.pgm").read_bytes()[-pixels:]


def assert_survived(printed: str, device: str, reasons: list[str]) -> None:
    result = json.loads(printed)["results"][0]
    assert result["device"]["id"] == device, result
    assert sorted(fallback["reason"] for fallback in result["fallbacks"]) == reasons, result
    assert_right("out.pgm")
    wait_until_nothing_is_left()


def faulty_gpu(fault: str) -> dict[str, str]:
    """The first device then poses as a GPU with this fault, and the second is a sound CPU."""
    layer = LINUX_BUILD / "examples/libfaulty_opencl.so"
    hung = Path("hung").resolve()
    return {"POCL_DEVICES": "pthread pthread", "OPENCL_LAYERS": str(layer), "FAULT": fault, "HUNG": str(hung)}


def make_library(name: str, function: str, forwarded_to: str) -> str:
    """Makes a system DLL with no code, whose one function is another library's."""
    library = PREFIX / f"drive_c/windows/system32/{name}.dll"
    definition = PREFIX / f"{name}.def"
    definition.write_text(f"EXPORTS\n{function} = {forwarded_to}\n")
    finish(start("x86_64-w64-mingw32-gcc", "-shared", "-o", library, definition))
    return on_windows(library)


def set_value(key: str, name: str, data: str, kind: str = "REG_SZ") -> None:
    finish(start("wine", "reg", "add", key, "/v", name, "/t", kind, "/d", data, "/f"))


def registered(hive: str) -> str:
    finish(start("wine", "reg", "export", rf"{hive}\Software", "exported.reg", "/y"))
    return Path("exported.reg").read_text("utf-16")


@contextlib.contextmanager
def vendor_driver(library: str, switch: int = 0) -> Iterator[None]:
    set_value(VENDORS_KEY, library, str(switch), "REG_DWORD")
    yield
    finish(start("wine", "reg", "delete", VENDORS_KEY, "/v", library, "/f"))


@contextlib.contextmanager
def device_driver(device_class: str, library: str, kind: str) -> Iterator[None]:
    device_key = rf"HKLM\System\CurrentControlSet\Enum\ROOT\{device_class}"
    driver_key = rf"HKLM\System\CurrentControlSet\Control\Class\{device_class}\0099"
    set_value(rf"{device_key}\0000", "ClassGUID", device_class)
    set_value(rf"{device_key}\0000", "Driver", rf"{device_class}\0099")
    set_value(driver_key, "OpenCLDriverName", library, kind)
    yield
    for key in device_key, driver_key:
        finish(start("wine", "reg", "delete", key, "/f"))


def intel_library() -> str:
    return on_windows(PREFIX / "drive_c/intel/intelocl64.dll")


def install() -> None:
    # Wine starts well only once its prefix has been made. Its services outlive these, and would keep a pipe open.
    for command in "wineboot --init", "wineserver --wait", "wineserver --persistent", "wine cmd /c exit":
        subprocess.run(command.split(), env=ENVIRONMENT, check=True, stderr=subprocess.DEVNULL)
    # Windows has had this library since version 8, and Wine 8 lacks it.
    make_library("bcryptprimitives", "ProcessPrng", "advapi32.SystemFunction036")
    (PREFIX / "drive_c/intel").symlink_to(INTEL_DRIVER / "Library/bin")
    TEMPORARY.mkdir()
    set_value(r"HKCU\Environment", "TMP", on_windows(TEMPORARY))
    # The folder must come without quotes, so its words go one by one.
    finish(start("wine", INSTALLER, "/S", *f"/D={on_windows(INSTALLED)}".split()))


def test_the_program_needs_only_windows() -> None:
    headers = finish(start("x86_64-w64-mingw32-objdump", "-p", INSTALLED / "greyscope.exe"))
    libraries = re.findall(r"dll name: (\S+)", headers.lower())
    assert "kernel32.dll" in libraries
    assert not [name for name in libraries if name.startswith(("lib", "opencl"))], libraries


def test_a_job_runs_through_shared_memory() -> None:
    assert_survived(greyscope(*JOB), "opencl:0", [])


def test_paths_may_be_long_and_in_any_script() -> None:
    folder = Path("顕微鏡 données", *["каталог " + "x" * 60] * 4)
    folder.mkdir(parents=True)
    (folder / "细胞 🔬.pgm").write_bytes(INPUT)
    named = str(folder).replace("/", "\\")
    for _ in "new", "replaced":
        greyscope("run", rf"{named}\细胞 🔬.pgm", "-o", rf"{named}\große.pgm", "--step=scale-up2", "--overwrite")
        assert_right(folder / "große.pgm")
    assert sorted(os.listdir(folder)) == ["große.pgm", "细胞 🔬.pgm"]


def test_wildcards_and_a_folder_that_ends_in_a_backslash() -> None:
    Path("second.pgm").write_bytes(INPUT)
    greyscope("run", "*.pgm", "-o", "both", "--step=scale-up2")
    greyscope("run", "in.pgm", "-o", "one\\", "--step=scale-up2")
    for output in "both/in.pgm", "both/second.pgm", "one/in.pgm":
        assert_right(output)


def test_results_whose_names_differ_only_in_case_conflict() -> None:
    Path("IN.pnm").write_bytes(INPUT)
    arguments = ["run", "in.pgm", "IN.pnm", "-o", "results", "--format=tif", "--overwrite", "--json"]
    assert "already claims" in finish(start_greyscope(*arguments), status=1)


def test_every_exact_format_keeps_the_pixels() -> None:
    for extension in "tif", "png", "fits", "mrc", "nii.gz", "zarr":
        for _ in "new", "replaced":
            greyscope("run", "in.pgm", "-o", f"kept.{extension}", "--overwrite")
        greyscope("run", f"kept.{extension}", "-o", "out.pgm", "--type=u8", "--overwrite")
        assert Path("out.pgm").read_bytes().endswith(INPUT[-WIDTH * HEIGHT :]), extension


def test_a_file_is_replaced_whole_or_not_at_all() -> None:
    Path("out.pgm").write_bytes(b"old")
    finish(start_greyscope("run", "in.pgm", "-o", "out.pgm"), status=1)
    finish(start_greyscope(*JOB, "--no-fallback", **faulty_gpu("garbage:4")), status=1)
    assert Path("out.pgm").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["in.pgm", "out.pgm"]
    greyscope("run", "in.pgm", "-o", "in.pgm", "--step=scale-up2", "--overwrite")
    assert_right("in.pgm")


def test_faults_of_a_device_are_survived() -> None:
    assert_survived(greyscope(*JOB, **faulty_gpu("")), "opencl:0", [])
    for fault, reason in [
        ("context-crash", "crash"),
        ("launch-crash:4", "crash"),
        ("launch-hang:4", "timeout"),
        ("launch-error:4", "error"),
        ("garbage:4", "wrong-result"),
        ("nothing:4", "wrong-result"),
        ("memory:16", "memory"),
    ]:
        assert_survived(greyscope(*JOB, "--timeout=8", **faulty_gpu(fault)), "opencl:1", [reason])


def start_job_that_hangs() -> subprocess.Popen[str]:
    Path("out.pgm").write_bytes(b"old")
    job = start_greyscope(*JOB, "--timeout=1000", **faulty_gpu("launch-hang:4"))
    wait_for("a worker to hang", Path("hung").exists)
    assert len(workers()) == 1 and list(TEMPORARY.glob("greyscope-*"))
    return job


def test_ctrl_c_leaves_nothing() -> None:
    job = start_job_that_hangs()
    # Wine turns this signal into the console's event.
    job.send_signal(signal.SIGINT)
    finish(job, status=130)
    wait_until_nothing_is_left()
    assert sorted(os.listdir()) == ["hung", "in.pgm", "out.pgm"]
    assert Path("out.pgm").read_bytes() == b"old"


def test_no_worker_outlives_a_killed_run() -> None:
    start_job_that_hangs().kill()
    wait_until_nothing_is_left()
    assert Path("out.pgm").read_bytes() == b"old"


def test_a_bad_driver_in_the_registry_costs_only_itself() -> None:
    crashing = make_library("crashing", "clGetExtensionFunctionAddress", "kernel32.DebugBreak")
    # It takes the address that it is given for a number of milliseconds.
    hanging = make_library("hanging", "clGetExtensionFunctionAddress", "kernel32.Sleep")
    with (
        device_driver(DISPLAY_CLASS, crashing, "REG_MULTI_SZ"),
        device_driver(COMPONENT_CLASS, hanging, "REG_SZ"),
        vendor_driver(intel_library()),
        vendor_driver(crashing.upper()),
        vendor_driver("kernel32.dll"),
        vendor_driver("user32.dll", switch=1),
        vendor_driver(r"C:\uninstalled\driver.dll"),
    ):
        assert_survived(greyscope(*JOB), "intelocl64:0", ["crash", "error", "timeout"])
        assert_survived(greyscope(*JOB, OPENCL_DYLIB_PATH="OpenCL.dll"), "opencl:0", [])


def test_a_kernel_prints_and_may_crash() -> None:
    kernel = """kernel void own(global const float *src, global float *dst, int width, int height) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x >= width || y >= height) return;
        if (x + y == 0) printf("The width is %d.\\n", width);
        dst[y * width + x + OFFSET] = src[y * width + x];
    }"""
    Path("own.cl").write_text(kernel)
    arguments = ["run", "in.pgm", "-o", "out.tif", "--step=kernel:file=own.cl", "--overwrite"]
    with vendor_driver(intel_library()):
        job = start_greyscope(*arguments, "--define=OFFSET=0")
        assert f"The width is {WIDTH}." in job.communicate(timeout=120)[1] and job.returncode == 0
        assert "crashed" in finish(start_greyscope(*arguments, "--define=OFFSET=(1L<<40)", "--json"), status=1)
    wait_until_nothing_is_left()


def test_the_window_opens_a_file() -> None:
    Path("细胞.pgm").write_bytes(INPUT)
    # Wine's shell ignores a user's own file types, so the command of "Open with" is filled in here.
    command = re.search(r"\\Greyscope.Image\\shell\\open\\command]\n@=(.*)", registered("HKCU"))
    assert command
    words = shlex.split(json.loads(command[1]))
    window = start("wine", *(word.replace("%1", "细胞.pgm") for word in words))
    search = ["xdotool", "search", "--name", "细胞.pgm"]
    wait_for("the file's name in the title", lambda: start(*search).wait() == 0)
    wait_for("a worker", workers)
    # Without /f, it asks as the window's close button does.
    finish(start("wine", "taskkill", "/im", "greyscope.exe"))
    finish(window)
    wait_until_nothing_is_left()


def test_uninstalling_takes_only_what_was_installed() -> None:
    shortcuts = "drive_c/users/**/Start Menu/Programs/Greyscope.lnk"
    assert list(PREFIX.glob(shortcuts))
    assert '\\.tif\\OpenWithProgids]\n"Greyscope.Image"' in registered("HKCU")
    assert "Greyscope" not in registered("HKLM")
    own = INSTALLED / "assets/kernels/own.cl"
    own.touch()
    finish(start("wine", INSTALLED / "uninstall.exe", "/S"))
    wait_for("the registry to be clean", lambda: "Greyscope" not in registered("HKCU"))
    assert [path for path in INSTALLED.rglob("*") if path.is_file()] == [own]
    assert not list(PREFIX.glob(shortcuts))


def main() -> None:
    names = sys.argv[4:] or [""]
    tests = {name: test for name, test in globals().items() if name.startswith("test_")}
    chosen = [name for name in tests if any(part in name for part in names)]
    assert chosen, f"no test is named {names}"
    try:
        install()
        for name in chosen:
            folder = PREFIX / "drive_c" / name
            folder.mkdir()
            with contextlib.chdir(folder):
                Path("in.pgm").write_bytes(INPUT)
                tests[name]()
            print(f"{name}: ok", flush=True)
    finally:
        # It ends the processes of this prefix alone.
        subprocess.run(["wineserver", "--kill"], env=ENVIRONMENT, check=False)
        ROOT.cleanup()


if __name__ == "__main__":
    main()
