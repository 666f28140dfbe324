"""Cohort runs as users start them: killed and resumed, ten times as large, on more cores, on Dask.

    python -m benchmarks.cohort DATA [resume] [scaling] [cores] [dask] [graphs] [--images N]

Exits with status 1 if two tables that should be equal are not.
"""

import argparse
import csv
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.markdown import number, print_table

ANALYZE = [sys.executable, "-c", "from vesselgraph.cli import main; main()", "analyze"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def analyze(inputs, out, *options, after_graphs=None, then=None):
    """Run the command, and call `then(process)` once `after_graphs` graphs exist.

    Returns the seconds, the peak MB of the run with its workers, and the run's own peak MB.
    """
    started, total, own = time.perf_counter(), 0, 0
    run = psutil.Popen([*ANALYZE, *inputs, "--out", out, *map(str, options)], **QUIET)
    while run.poll() is None:
        with suppress(psutil.Error):
            sizes = [process.memory_info().rss for process in (run, *run.children())]
            total, own = max(total, sum(sizes)), max(own, sizes[0])
        if then and len(list(out.glob("graphs/**/*.vgz"))) >= after_graphs:
            then(run)
            then = None
        time.sleep(0.1)
    if then or run.returncode == 2:
        sys.exit(f"the run into {out} ended early, with status {run.returncode}")
    return time.perf_counter() - started, total / 1e6, own / 1e6


def counts(out):
    run = json.loads((out / "run.json").read_text())
    return run["inputs"], run["ok"]


def compared(first, second):
    same = (first / "biomarkers.csv").read_bytes() == (second / "biomarkers.csv").read_bytes()
    return "identical" if same else "DIFFERENT"


def photographs(data, count, scratch, pattern="*/train/images/*"):
    """A manifest of `count` photographs, spread evenly over the sets and repeated if need be."""
    paths = sorted(data.glob(pattern))
    manifest = scratch / f"{count}.csv"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        chosen = islice(cycle(paths[:: max(len(paths) // count, 1)]), count)
        csv.writer(file).writerows([["image"], *([path] for path in chosen)])
    return [manifest]


def resume(data, scratch, _):
    """Every file under DATA, labels too, with broken files among them."""
    broken = scratch / "broken"
    broken.mkdir()
    jpeg = next(data.glob("*/*/images/*.jpg")).read_bytes()
    damage = {"empty": b"", "text": b"no picture", "cut": jpeg[: len(jpeg) // 2]}
    for name, content in (damage | {"hole": jpeg[:5000] + jpeg[15000:]}).items():
        (broken / f"{name}.jpg").write_bytes(content)
    inputs, whole, killed = [broken, data], scratch / "whole", scratch / "killed"
    analyze(inputs, whole)
    total, ok = counts(whole)
    stops = (lambda run: run.kill(), lambda run: run.send_signal(2), lambda run: run.kill())
    for quarter, stop in enumerate(stops, start=1):
        analyze(inputs, killed, after_graphs=ok * quarter // 4, then=stop)
    analyze(inputs, killed, after_graphs=ok * 7 // 8, then=lambda run: run.children()[0].kill())
    header = ["Inputs", "ok", "Stopped by", "Table, against an unbroken run"]
    return header, [
        [total, ok, "kill -9, Ctrl-C, kill -9, a killed worker", compared(whole, killed)]
    ]


def scaling(data, scratch, images):
    """The same RITE photographs once and ten times."""
    (manifest,) = photographs(data, images, scratch, "rite/train/images/*")
    header, *lines = manifest.read_text().splitlines(keepends=True)
    rows = []
    for copies in (1, 10):
        manifest.write_text("".join([header, *lines * copies]))
        rows.append(analyze([manifest], scratch / f"x{copies}"))
    ratios = [f"{number(large / small, 2)}x" for small, large in zip(*rows, strict=True)]
    return ["Images", "Seconds", "Peak MB, with workers", "Peak MB, without"], [
        [images, *(number(value, 1) for value in rows[0])],
        [10 * images, *(number(value, 1) for value in rows[1])],
        ["10x", *ratios],
    ]


def cores(data, scratch, images):
    """Photographs from every set, with the whole command confined to one core and then two."""
    inputs, allowed, seconds = photographs(data, 5 * images, scratch), os.sched_getaffinity(0), {}
    for count in (1, 2):
        os.sched_setaffinity(0, sorted(allowed)[:count])
        seconds[count] = analyze(inputs, scratch / f"cores{count}")[0]
    os.sched_setaffinity(0, allowed)
    same = compared(scratch / "cores1", scratch / "cores2")
    return ["Cores", "Images", "Images a second, start included", "Gain", "Tables"], [
        [count, 5 * images, number(5 * images / took, 2), f"{seconds[1] / took:.2f}x", same]
        for count, took in seconds.items()
    ]


def dask(data, scratch, images):
    inputs = photographs(data, images, scratch)
    analyze(inputs, scratch / "local")
    with dask_cluster() as (address, workers):
        options = scratch / "dask", "--scheduler", address
        analyze(inputs, *options, after_graphs=images // 4, then=lambda _: workers[0].kill())
    header = ["Inputs", "ok", "Dask workers", "Table, against a local run"]
    same = compared(scratch / "local", scratch / "dask")
    return header, [[*counts(scratch / "dask"), "two, one killed", same]]


def graphs(data, scratch, images):
    """Saved graphs as inputs. The start is left out by timing two cohorts."""
    rows = []
    for name in ("rite", "hrf"):
        saved = scratch / name
        analyze(photographs(data, 5, scratch, f"{name}/train/images/*"), saved)
        rows.append([name.upper()])
        for workers in (1, 2):
            seconds = []
            for count in (images, 11 * images):
                manifest = photographs(saved, count, scratch, "graphs/*.vgz")
                out = scratch / f"{name}-{workers}-{count}"
                seconds.append(analyze(manifest, out, "--workers", workers)[0])
            rows[-1].append(number(10 * images / (seconds[1] - seconds[0]), 1))
    return ["Graphs of", "A second, on one worker", "On two"], rows


@contextmanager
def dask_cluster():
    """A scheduler and two `dask worker` processes on loopback: its address, and the workers."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    http = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with ExitStack() as stack:
        cluster = LocalCluster(n_workers=0, scheduler_kwargs=http, silence_logs=50, **loopback)
        address = stack.enter_context(cluster).scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [stack.enter_context(subprocess.Popen(command, **QUIET)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        cluster.wait_for_workers(2, timeout=120)
        yield address, workers


SECTIONS = {
    "resume": ("Killed and resumed", resume),
    "scaling": ("Ten times the images", scaling),
    "cores": ("One core and two", cores),
    "dask": ("Dask", dask),
    "graphs": ("Saved graphs as inputs", graphs),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--images", type=int, default=30, help="the size of a small cohort")
    arguments = parser.parse_args()
    # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    data, different = arguments.data.resolve(), False
    for section in arguments.sections or SECTIONS:
        title, measure = SECTIONS[section]
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            analyze(photographs(data, 2, scratch), scratch / "warm")  # compile outside the timings
            header, rows = measure(data, scratch, arguments.images)
        print_table(title, header, rows)
        different |= any("DIFFERENT" in row for row in rows)
    sys.exit(different)


if __name__ == "__main__":
    main()
