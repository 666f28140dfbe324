"""Speed and memory, beside the peers that are installed.

    python -m benchmarks.speed DATA [SECTION...] [--peers PYTHON]

Every figure comes from a process of its own, with as many threads for a peer as for vesselgraph.
`python -m benchmarks.cohort DATA cores` times a cohort on one core and on two.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import vesselgraph as vg
from benchmarks.markdown import number, print_table
from benchmarks.speed_inputs import Inputs, fitted, tiled

ROOT = Path(__file__).parent.parent
RITE, HRF = "rite/test", "hrf/train"
_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
_RATIO_HEADER = ["Work", "Threads", "vesselgraph", "Peer", "Peer's time", "Times faster", "Target"]

Rows = Iterator[list[object]]


@dataclass(frozen=True)
class Runner:
    python: str
    is_peer: bool = False

    def __call__(
        self,
        workload: str,
        files: list[Path],
        *,
        threads: int = 1,
        env: dict[str, str] | None = None,
        cwd: Path = ROOT,
        **options: object,
    ) -> dict[str, Any]:
        """A workload's figures, with `wall` and `stderr`. Nothing for a peer that is missing."""
        limits = dict.fromkeys([*_THREAD_VARIABLES, "OPENCV_FOR_THREADS_NUM"], str(threads))
        command = [self.python, "-m", "benchmarks.workloads", workload, json.dumps(options), *files]
        environment = os.environ | limits | {"MPLBACKEND": "Agg"} | (env or {})
        started = time.perf_counter()
        done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
        wall = time.perf_counter() - started
        if done.returncode == 0:
            return json.loads(done.stdout.splitlines()[-1]) | {"wall": wall, "stderr": done.stderr}
        if self.is_peer and "ModuleNotFoundError" in done.stderr:
            print(f"skipped {workload}: {done.stderr.splitlines()[-1]}", file=sys.stderr)
            return {}
        raise SystemExit(f"{workload} failed:\n{done.stderr}")


ours = Runner(sys.executable)


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def beside(
    work: str, threads: int, our_s: float, peer: str, peer_s: float | None, target: int
) -> list[object]:
    theirs = (duration(peer_s), number(peer_s / our_s, 1)) if peer_s else ("not installed", "")
    return [work, threads, duration(our_s), peer, *theirs, f"≥ {target}"]


def tracing(inputs: Inputs, peers: Runner) -> Rows:
    for split, size in (RITE, (565, 584)), (HRF, (1620, 1444)), (HRF, (3504, 2336)):
        files = inputs.masks(split, size)
        our_s, peer_s = ours("trace", files)["s"], peers("sknw_trace", files).get("s")
        work = f"Vessel mask to typed graph with widths, {size[0]}×{size[1]}"
        yield beside(work, 1, our_s, "skeletonize + sknw", peer_s, 2)
    files = inputs.masks(RITE)
    our_s, peer_s = (
        sorted(runner(workload, files).get("wall", 0) for _ in range(3))[1]
        for runner, workload in ((ours, "first_trace"), (peers, "skan_first_trace"))
    )
    yield beside("A new process, to its first graph", 1, our_s, "skeletonize + skan", peer_s, 2)


def biomarkers(inputs: Inputs, peers: Runner) -> Rows:
    files = inputs.masks(HRF, (1024, 1024))
    for threads in 1, 2:
        vascx = peers("vascx_biomarkers", files, threads=threads)
        peer = f"VascX `full_v3` from 1024×1024 masks ({vascx.get('values', 'no')} values)"
        result = ours("biomarkers", files, threads=threads)
        work = f"1024×1024 A/V masks to biomarkers ({result['values']} values)"
        yield beside(work, threads, result["s"], peer, vascx.get("s"), 30)
        for split, size, goal in (RITE, "565×584", 3), (HRF, "3504×2336", 12):
            result = ours("photograph", inputs.photographs(split), threads=threads, measured=True)
            work = f"Photograph file to biomarkers, {size}"
            yield beside(
                work, threads, result["s"], "the same", vascx.get("s"), goal if threads == 1 else 3
            )


def peaks(inputs: Inputs, peers: Runner) -> Rows:
    for size in 2_000, 10_000:
        files = inputs.points(size)
        peer_s = peers("pydpc_peaks", files).get("s")
        for density in "cutoff", "gaussian":
            our_s = ours("peaks", files, density=density)["s"]
            work = f"Density peaks, {size:,} points, {density} density"
            yield beside(work, 1, our_s, "pydpc (Gaussian)", peer_s, 20)


def scores(inputs: Inputs, _: Runner) -> Rows:
    for split, target in (RITE, "≤ 25 ms"), (HRF, "≤ 1 s"):
        result = ours("scores", inputs.graph_pairs(split))
        times = (duration(result[name]) for name in ("topology", "compare"))
        paths = beside("", 1, result["paths"], "", result["networkx"], 20)
        yield [f"`{split}`", *times, target, paths[2], *paths[4:]]


def methods(inputs: Inputs, _: Runner) -> Rows:
    for split, size, method, target in (
        (RITE, "565×584", "auto", "≤ 0.6 s"),
        ("gave/test", "1536×1024", "auto", "≤ 0.6 s"),
        (HRF, "3504×2336", "auto", "≤ 0.6 s"),
        ("ravir/test", "768×768, near-infrared", "auto", "≤ 0.6 s"),
        ("ravir/test", "768×768, near-infrared", "nir", "≤ 0.5 s"),
        (RITE, "565×584", "multiseg", ""),
        (RITE, "565×584", "crcfv", ""),
    ):
        result = ours("photograph", inputs.photographs(split), threads=2, method=method)
        yield [f"`{method}`", size, duration(result["s"]), target]


def startup(inputs: Inputs, _: Runner) -> Rows:
    # A copy in which no `__pycache__` can be made is read-only to Python, even for root.
    copy = inputs.scratch / "installed"
    for package in Path(vg.__file__).parent, ROOT / "benchmarks":
        shutil.copytree(package, copy / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    for module in copy.rglob("*.py"):
        (module.parent / "__pycache__").touch()
    cache = {"XDG_CACHE_HOME": str(inputs.scratch / "cache"), "NUMBA_CACHE_DIR": ""}
    files = inputs.photographs(RITE)
    first, second = (ours("first_photograph", files, threads=2, env=cache, cwd=copy) for _ in "12")
    assert Path(first["package"]).is_relative_to(copy.resolve()), "the copy was not what ran"
    announced = "announced" if "compil" in first["stderr"].lower() else "NOT announced"
    work = f"Compiling for a first photograph, from a read-only folder ({announced})"
    yield [work, duration(first["wall"] - second["wall"]), "≤ 30 s"]
    yield ["The next process, from its start to biomarkers", duration(second["wall"]), ""]


def memory(inputs: Inputs, _: Runner) -> Rows:
    for work, workload, files, target in (
        ("An HRF photograph to biomarkers", "first_photograph", inputs.photographs(HRF), 1000),
        ("Density peaks, 100,000 points", "first_peaks", inputs.points(100_000), 500),
    ):
        yield [work, number(ours(workload, files, threads=2)["peak_mb"], 0), f"≤ {target}"]


def scaling(inputs: Inputs, _: Runner) -> Rows:
    case = inputs.cases(HRF)[0]
    base = fitted(case, (1620, 1080))
    small, *large = (
        ours("operations", [inputs.save(arrays)])["s"]
        for arrays in (base, fitted(case, (5123, 3415)), tiled(base))
    )
    for name in small:
        yield [
            name,
            "1620×1080",
            duration(small[name]),
            *(number(x[name] / small[name], 1) for x in large),
        ]
    sizes = (3504, 2336), (11080, 7387)
    for name, workload, files in (
        ("`from_masks`, vessels alone", "trace", [[inputs.save(fitted(case, s))] for s in sizes]),
        ("`analyze`", "photograph", [inputs.enlarged(case, size) for size in sizes]),
    ):
        small_s, large_s = (ours(workload, each)["s"] for each in files)
        yield [name, "3504×2336", duration(small_s), number(large_s / small_s, 1), ""]


SECTIONS = {
    "tracing": (tracing, "Tracing", _RATIO_HEADER),
    "biomarkers": (biomarkers, "Biomarkers", _RATIO_HEADER),
    "peaks": (peaks, "Density peaks", _RATIO_HEADER),
    "scores": (
        scores,
        "Scoring one pair of graphs, on one thread",
        [
            *("Set", "`topology_scores`", "All of `compare`", "Target"),
            *("APLS and COR/INF", "With networkx", "Times faster", "Target"),
        ],
    ),
    "methods": (
        methods,
        "An image file to a graph, warm, on two threads",
        ["Method", "Image", "Time", "Target"],
    ),
    "startup": (startup, "After installing", ["Work", "Time", "Target"]),
    "memory": (memory, "Peak memory of the whole process", ["Work", "MB", "Target"]),
    "scaling": (
        scaling,
        "Growth in time, on one thread (target: ≤ 12 times)",
        ["Operation", "From", "Time", "10× the pixels", "10× the segments"],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--images", type=int, default=3, help="times are medians over this many")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    if not (python := shutil.which(options.peers)):
        parser.error(f"cannot run {options.peers}")
    peers = Runner(str(Path(python).absolute()), is_peer=True)
    print(
        f"vesselgraph {vg.__version__}, Python {platform.python_version()}, {os.cpu_count()} cores"
    )
    for section in options.sections or SECTIONS:
        rows, title, header = SECTIONS[section]
        with tempfile.TemporaryDirectory() as scratch:
            inputs = Inputs(options.data.resolve(), Path(scratch), options.images)
            print_table(title, header, rows(inputs, peers))


if __name__ == "__main__":
    main()
