"""window.py BINARY: times the real window under Xvfb, from an input to the change on the screen.

The window is 1280 x 720 and drawn in software. Needs numpy, tifffile and python-xlib.
"""

import mmap
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from Xlib import XK, X, display, protocol
from Xlib.ext import xtest

WIDTH, HEIGHT = 1280, 720
ON_RESULT, ON_TOOLBAR = (700, 150), (10, 14)
# Each step as a recipe has it, and where its first slider is grasped.
SLIDERS = {"gaussian": ('name = "gaussian"', (1096, 252)), "resize": ('name = "resize"\nscale = 2', (1166, 252))}


class Desktop:
    def __init__(self, folder: Path, number: str) -> None:
        self.folder, self.name, self.x = folder, f":{number}", display.Display(f":{number}")
        with open(folder / "Xvfb_screen0", "rb") as file:
            memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.screen = np.frombuffer(memory, np.uint8)[-4 * WIDTH * HEIGHT :].reshape(HEIGHT, WIDTH, 4)

    def until_change(self, place: tuple[int, int], action: Callable[[], object]) -> float:
        seen = self.screen[place[1] : place[1] + 8, place[0] : place[0] + 64]
        before, start = seen.copy(), time.perf_counter()
        action()
        while (seen == before).all():
            if time.perf_counter() - start > 30:
                raise TimeoutError("the screen did not change")
            time.sleep(0.001)
        return 1e3 * (time.perf_counter() - start)

    def send(self, kind: int, detail: int = 0, x: int = 0, y: int = 0) -> None:
        xtest.fake_input(self.x, kind, detail, x=x, y=y)
        self.x.sync()

    @contextmanager
    def window(self, step: str) -> Iterator[tuple[float, int]]:
        """Gives the time to its first frame, and its process."""
        steps = step and f"[[step]]\n{step}"
        settings = self.folder / "greyscope/settings.toml"
        settings.parent.mkdir(exist_ok=True)
        settings.write_text(f"version = 1\nrecipe = '''version = 1\n{steps}\n'''")
        environment = os.environ | {"DISPLAY": self.name, "XDG_CONFIG_HOME": str(self.folder)}
        started = []
        first_frame = self.until_change(ON_TOOLBAR, lambda: started.append(subprocess.Popen(binary, env=environment)))
        time.sleep(1)
        yield first_frame, started[0].pid
        started[0].terminate()
        started[0].wait()
        time.sleep(0.3)

    def drop(self, path: Path) -> float:
        root, atom = self.x.screen().root, self.x.intern_atom
        target = next(window for window in root.query_tree().children if window.get_wm_name() == "Greyscope")
        target.set_input_focus(X.RevertToParent, X.CurrentTime)
        source = root.create_window(0, 0, 1, 1, 0, 0)
        source.set_selection_owner(atom("XdndSelection"), X.CurrentTime)

        def tell(name: str, *data: int) -> None:
            fields = (32, [source.id, *data])
            target.send_event(protocol.event.ClientMessage(window=target, client_type=atom(name), data=fields))
            self.x.flush()

        tell("XdndEnter", 5 << 24, atom("text/uri-list"), 0, 0)
        tell("XdndPosition", 0, 400 << 16 | 300, 0, atom("XdndActionCopy"))
        asked = next(event for event in iter(self.x.next_event, None) if event.type == X.SelectionRequest)
        asked.requestor.change_property(asked.property, asked.target, 8, f"{path.as_uri()}\r\n".encode())
        same = {name: getattr(asked, name) for name in ("time", "requestor", "selection", "target", "property")}
        asked.requestor.send_event(protocol.event.SelectionNotify(**same))
        self.x.flush()
        time.sleep(0.3)
        start = time.perf_counter()
        tell("XdndDrop", 0, 0, 0, 0)
        # The image is far brighter than the window, with or without its highlight.
        while self.screen[ON_RESULT[1], ON_RESULT[0] : ON_RESULT[0] + 64, 2].mean() < 80:
            time.sleep(0.001)
        return 1e3 * (time.perf_counter() - start)

    def press(self, key: int) -> None:
        for kind in (X.KeyPress, X.KeyRelease):
            self.send(kind, self.x.keysym_to_keycode(key))

    def turn_pages(self) -> list[float]:
        time.sleep(3)
        times = []
        for _ in range(20):
            times.append(self.until_change(ON_RESULT, partial(self.press, XK.XK_Page_Down)))
            time.sleep(0.5)
        return times

    def drag_slider(self, grasped: tuple[int, int]) -> list[float]:
        self.press(XK.XK_1)
        self.send(X.MotionNotify, 0, *grasped)
        time.sleep(5)
        self.send(X.ButtonPress, 1)
        time.sleep(1)
        times = []
        for moved in range(3, 27, 3):
            place = (grasped[0] + moved, grasped[1])
            times.append(self.until_change(ON_RESULT, partial(self.send, X.MotionNotify, 0, *place)))
            time.sleep(0.1)
        self.send(X.ButtonRelease, 1)
        return times


def cpu_ticks(process: int) -> int:
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().split()[13:15]))


def time_stack(desktop: Desktop, rows: dict[str, list[float]]) -> None:
    """On 256 slices of 2048 x 2048, which are 2 GB."""
    path = desktop.folder / "stack.tif"
    random = np.random.default_rng(2)
    pages = (random.integers(0, 4096, (2048, 2048), dtype=np.uint16) for _ in range(256))
    tifffile.imwrite(path, pages, shape=(256, 2048, 2048), dtype=np.uint16, imagej=True, metadata={"axes": "ZYX"})
    os.sync()
    for name, step in [("no step", ""), ("`gaussian`", SLIDERS["gaussian"][0])]:
        with desktop.window(step):
            rows.setdefault("Drop to picture, stack", []).append(desktop.drop(path))
            rows[f"Next page, stack, {name}, fitted"] = desktop.turn_pages()
            desktop.press(XK.XK_1)
            rows[f"Next page, stack, {name}, at 1:1"] = desktop.turn_pages()
            if step:
                rows[f"Slider to picture, {name}, stack at 1:1"] = desktop.drag_slider(SLIDERS["gaussian"][1])


def main(desktop: Desktop) -> None:
    rows: dict[str, list[float]] = {}
    for side, name in [(512, "gaussian")] * 3 + [(4096, name) for name in SLIDERS]:
        path = desktop.folder / "noise.tif"
        tifffile.imwrite(path, np.random.default_rng(1).integers(0, 4096, (side, side), dtype=np.uint16))
        with desktop.window(SLIDERS[name][0]) as (first_frame, process):
            rows.setdefault("Start to first frame", []).append(first_frame)
            rows.setdefault(f"Drop to picture, {side} x {side}", []).append(desktop.drop(path))
            if side > 512:
                rows[f"Slider to picture, `{name}`, {side} x {side} at 1:1"] = desktop.drag_slider(SLIDERS[name][1])
                time.sleep(3)
                before = cpu_ticks(process)
                time.sleep(3)
                idle = 1e3 * (cpu_ticks(process) - before) / os.sysconf("SC_CLK_TCK")
                rows.setdefault("CPU time in 3 idle seconds", []).append(idle)
    time_stack(desktop, rows)
    print("| ms | Median | Worst |\n| --- | --- | --- |")
    for name, times in rows.items():
        print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |")


if __name__ == "__main__":
    binary = sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch:
        options = f"-displayfd 1 -noreset -nolisten tcp -nocursor -screen 0 {WIDTH}x{HEIGHT}x24 -fbdir".split()
        with subprocess.Popen(["Xvfb", *options, scratch], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                main(Desktop(Path(scratch), server.stdout.readline().strip()))
            finally:
                server.terminate()
