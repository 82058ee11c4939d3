"""formats.py BINARY [DEVICE [ONLY]]: times a Gaussian of sigma 2 from file to file in each format, beside that format's
usual Python reader with SciPy on all cores, and beside vips on one large tiled page.

Times are of whole commands, as in files.py. The libraries are those in .ci/requirements.txt, with dask and pylibCZIrw.
`formats.py --memory BINARY [DEVICE]` gives time and memory for a page of 0.3 GB and one of 3 GB instead.
"""

import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from files import Image, measure, micrograph

PAGES, SIDE = 64, 2048
LARGE_SIDE = 20_000
TILE = 512
# Each has its input's and its output's name.
JOBS = {
    "MRC": ("in.mrc", "out.mrc"),
    "NIfTI": ("in.nii", "out.nii"),
    "Gzipped NIfTI": ("in.nii.gz", "out.nii.gz"),
    "OME-Zarr": ("in.zarr", "out.zarr"),
    "ND2 to TIFF": ("in.nd2", "out.tif"),
    "CZI to TIFF": ("in.czi", "out.tif"),
    "LIF to TIFF": ("in.lif", "out.tif"),
}


def command(*words: str | Path) -> Callable[[], object]:
    return lambda: subprocess.run(words, check=True, capture_output=True)


def write_tiled(path: Path, height: int, width: int) -> None:
    tile = micrograph(TILE)
    tiles = (tile for _ in range(-(-height // TILE) * -(-width // TILE)))
    tifffile.imwrite(path, tiles, shape=(height, width), dtype=tile.dtype, tile=tile.shape, bigtiff=True)


def write_czi(path: Path, stack: Image) -> None:
    from pylibCZIrw import czi

    with czi.create_czi(str(path)) as file:
        for index, page in enumerate(stack):
            file.write(page, plane={"Z": index})


def write_lif(path: Path, stack: Image) -> None:
    dimensions = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{length}" Origin="0" Length="1e-4" Unit="m" '
        f'BitInc="0" BytesInc="{step}"/>'
        for number, length, step in zip((1, 2, 3), stack.shape[::-1], stack.strides[::-1], strict=True)
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="file"><Children><Element Name="stack"><Data><Image>'
        '<ImageDescription><Channels><ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" '
        'Max="65535" Unit="" NameOfMeasuredQuantity="" LUTName="Gray" IsLUTInverted="0" BytesInc="0" BitInc="0"/>'
        f"</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{stack.nbytes}" MemoryBlockID="b"/></Element></Children></Element></LMSDataContainerHeader>'
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, stack.nbytes, 0x2A, 1) + "b".encode("utf-16-le")
    path.write_bytes(header + block + stack.tobytes())


def nd2_member(name: str, value: object) -> bytes:
    label = struct.pack("B", len(name) + 1) + f"{name}\0".encode("utf-16-le")
    if not isinstance(value, dict):
        return b"\x03" + label + struct.pack("<I", value)
    body = b"".join(nd2_member(*item) for item in value.items())
    return b"\x0b" + label + struct.pack("<IQ", len(value), 13 + len(label) + len(body)) + body + bytes(8 * len(value))


def write_nd2(path: Path, stack: Image) -> None:
    def chunk(name: str, data: bytes, name_bytes: int = 4072) -> bytes:
        return struct.pack("<IIQ", 0x0ABECEDA, name_bytes, len(data)) + name.encode().ljust(name_bytes, b"\0") + data

    count, height, width = stack.shape
    attributes = {"uiWidth": width, "uiWidthBytes": 2 * width, "uiHeight": height, "uiComp": 1}
    attributes |= {"uiBpcInMemory": 16, "uiBpcSignificant": 16, "uiSequenceCount": count}
    plane = {"uiCompCount": 1, "pFluorescentProbe": {"m_uiColor": 0}}
    picture = {
        "bCalibrated": 1,
        "dCalibration": 1,
        "sPicturePlanes": {"uiCount": 1, "sPlaneNew": {"a0": plane}},
    }
    chunks = {
        "ImageAttributesLV!": nd2_member("SLxImageAttributes", attributes),
        "ImageMetadataLV!": nd2_member("SLxExperiment", {"eType": 4, "uLoopPars": {"uiCount": count, "dZStep": 1}}),
        "ImageMetadataSeqLV|0!": nd2_member("SLxPictureMetadata", picture),
    }
    chunks |= {f"ImageDataSeq|{index}!": bytes(8) + page.tobytes() for index, page in enumerate(stack)}
    with path.open("wb") as file:
        file.write(chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32))
        places = b""
        for name, data in chunks.items():
            places += name.encode() + struct.pack("<QQ", file.tell(), len(data))
            file.write(chunk(name, data))
        places += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", file.tell())
        file.write(chunk("ND2 FILEMAP SIGNATURE NAME 0001!", places))


def write_input(binary: str, path: Path) -> None:
    stack = np.stack([micrograph(SIDE)] * PAGES)
    if write := {".nd2": write_nd2, ".czi": write_czi, ".lif": write_lif}.get(path.suffix):
        write(path, stack)
        return
    plain = path.with_name("plain.tif")
    tifffile.imwrite(plain, stack)
    command(binary, "run", plain, "-o", path)()
    plain.unlink()


def print_row(job: str, ours: Callable[[], object], peer: Callable[[], object], target: Path) -> None:
    own_seconds, size = measure(ours, target)
    peer_seconds, peer_size = measure(peer, target)
    cells = [
        f"{own_seconds:.2f}",
        f"{peer_seconds:.2f}",
        f"{peer_seconds / own_seconds:.1f}x",
        f"{size / peer_size:.2f}",
    ]
    print("|", " | ".join([job, *cells]), "|", flush=True)


def compare(binary: str, device: str = "cpu", only: str = "") -> None:
    steps = ["--step", "gaussian:sigma=2", "--device", device, "--no-fallback"]
    print("| Job | Greyscope | Peer | Lead | Size over the peer's |\n|" + " --- |" * 5)
    for job, names in JOBS.items():
        if only in job:
            with tempfile.TemporaryDirectory() as folder:
                source, target = (Path(folder, name) for name in names)
                write_input(binary, source)
                peer = command(sys.executable, Path(__file__).with_name("format_peers.py"), source, target)
                print_row(job, command(binary, "run", source, "-o", target, *steps), peer, target)
    for job, options, vips_options in (
        ("Tiled TIFF", [], ""),
        ("Tiled TIFF to zstd", ["--compress", "zstd"], ",compression=zstd,level=1"),
    ):
        if only in job:
            with tempfile.TemporaryDirectory() as folder:
                source, target = Path(folder, "in.tif"), Path(folder, "out.tif")
                write_tiled(source, LARGE_SIDE, LARGE_SIDE)
                saved = f"{target}[tile,tile-width={TILE},tile-height={TILE}{vips_options}]"
                peer = command("vips", "gaussblur", source, saved, "2", "--min-ampl", "0.001")
                print_row(job, command(binary, "run", source, "-o", target, "--tiled", *options, *steps), peer, target)


def resident_bytes(process: int) -> int:
    """Of the process and its workers. Memory that they share is counted once."""
    try:
        own = next(line for line in Path(f"/proc/{process}/smaps_rollup").read_text().splitlines() if "Pss:" in line)
        children = " ".join(path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children"))
    except (OSError, StopIteration):
        return 0
    return 1024 * int(own.split()[1]) + sum(resident_bytes(int(child)) for child in children.split())


def memory(binary: str, device: str = "cpu") -> None:
    steps = ["--step", "gaussian:sigma=2", "--step", "levels", "--device", device, "--no-fallback"]
    print("| Format | Page | Seconds | Most memory, MB |\n|" + " --- |" * 4)
    for extension, options in (("tif", ["--tiled"]), ("zarr", []), ("mrc", []), ("fits", [])):
        for height in (3750, 37_500):
            with tempfile.TemporaryDirectory() as folder:
                tiled, source, target = (
                    Path(folder, name) for name in ("a.tif", f"in.{extension}", f"out.{extension}")
                )
                write_tiled(tiled, height, 40_000)
                command(binary, "run", tiled, "-o", source, *options)()
                tiled.unlink()
                start, most = time.perf_counter(), 0
                with subprocess.Popen([binary, "run", source, "-o", target, *options, *steps]) as process:
                    while process.poll() is None:
                        most = max(most, resident_bytes(process.pid))
                        time.sleep(0.05)
                assert process.returncode == 0
                seconds = time.perf_counter() - start
                print(f"| {extension} | 40000 x {height} | {seconds:.1f} | {most / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--memory":
        memory(*sys.argv[2:])
    else:
        compare(*sys.argv[1:])
