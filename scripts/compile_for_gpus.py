#!/usr/bin/env python3
"""Compiles the built-in programs for an AMD and an Intel GPU, neither of which need be here.

It fails if a program does not compile, or if one spills more registers to memory than is allowed.
scripts/check-gpus installs the compilers and runs this.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# A little is harmless, as it stays in the cache.
MOST_SPILLED_BYTES = 512
# Intel's compiler counts registers of 32 bytes, each shared by the work-items of one hardware thread.
INTEL_REGISTER_BYTES = 32


@dataclass
class Program:
    work: str
    options: str
    source: str


@dataclass
class Outcome:
    error: str = ""
    spilled_bytes: int = 0

    def is_sound(self) -> bool:
        return not self.error and self.spilled_bytes <= MOST_SPILLED_BYTES

    def __str__(self) -> str:
        if self.error:
            return "error"
        return f"spills {self.spilled_bytes} B" if self.spilled_bytes else "ok"


def rocm_library_folder() -> Path:
    """Without AMD's library, every built-in function is a call, and each call spills."""
    for library in Path("/usr/lib").glob("*/amdgcn/bitcode/opencl.bc"):
        return library.parent
    sys.exit("AMD's device library is missing. Install rocm-device-libs.")


def compile_for_amd(clang: str, program: Program, source: Path) -> Outcome:
    target = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx900", f"--rocm-device-lib-path={rocm_library_folder()}"]
    command = [clang, "-x", "cl", *target, "-O3", "-S", "-o", "-", *program.options.split(), str(source)]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    sizes = [int(size) for size in re.findall(r"; ScratchSize: (\d+)", ran.stdout)]
    if ran.returncode != 0 or not sizes:
        return Outcome(error=ran.stderr or "clang gave no kernel")
    return Outcome(spilled_bytes=max(sizes))


def compile_for_intel(program: Program, source: Path) -> Outcome:
    command = ["ocloc", "compile", "-device", "tgllp", "-file", source.name, "-options", program.options]
    ran = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        return Outcome(error=ran.stdout + ran.stderr or "ocloc failed and said nothing")
    spills = re.findall(r"compiled SIMD(\d+) allocated \d+ regs and spilled around (\d+)", ran.stdout)
    sizes = [int(registers) * INTEL_REGISTER_BYTES // int(lanes) for lanes, registers in spills]
    return Outcome(spilled_bytes=max(sizes, default=0))


def compile_for_both(clang: str, program: Program) -> tuple[Outcome, Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "program.cl"
        source.write_text(program.source)
        return compile_for_amd(clang, program, source), compile_for_intel(program, source)


def one_of_each_kind(programs: list[Program]) -> list[Program]:
    """For each source, the last program that has it. That is one on f32, which takes the most registers."""
    return list({program.source: program for program in programs}.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the greyscope program")
    parser.add_argument("--quick", action="store_true", help="compile each source once, and not for every type")
    parser.add_argument("--only", default="", metavar="TEXT", help="compile the steps whose text has this in it")
    parser.add_argument("--clang", default="clang", help="the clang that rocm-device-libs was built with")
    arguments = parser.parse_args()

    listed = subprocess.run([arguments.binary, "gpu-programs"], capture_output=True, text=True, check=True)
    programs = [Program(**json.loads(line)) for line in listed.stdout.splitlines()]
    programs = [program for program in programs if arguments.only in program.work]
    if arguments.quick:
        programs = one_of_each_kind(programs)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(lambda program: compile_for_both(arguments.clang, program), programs))

    failures = 0
    for program, (amd, intel) in zip(programs, outcomes, strict=True):
        if amd != Outcome() or intel != Outcome():
            print(f"{program.work}: gfx900 {amd}, tgllp {intel}\n{amd.error}{intel.error}".rstrip())
        if not (amd.is_sound() and intel.is_sound()):
            failures += 1
    print(f"Of {len(programs)} programs, {failures} failed or spilled over {MOST_SPILLED_BYTES} bytes a work-item.")
    return 1 if failures or not programs else 0


if __name__ == "__main__":
    sys.exit(main())
