"""Real processes: workers that die, runs that are killed, and a Dask cluster on loopback."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest
from cohorts import write_labels

from vesselgraph.cohort import workers

COMMAND = [sys.executable, "-c", "from vesselgraph.cli import main; main()"]


def start(study, out, *options):
    command = [*COMMAND, "analyze", study, "--out", out, "--masks", "--no-progress", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def graphs_in(out):
    return len(list(out.glob("graphs/*.vgz")))


def wait_for_graphs(run, out, count):
    while graphs_in(out) < count:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.005)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for number in range(24):
        write_labels(folder / f"{number}.png", 1 + number % 5)
    (folder / "broken.png").write_bytes(b"")
    return folder


@pytest.fixture(scope="module")
def unbroken(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    run = start(study, out, "--workers", "1")
    said = run.communicate()[0]
    assert run.returncode == 1 and "24 of 25" in said and "broken.png: cannot read" in said
    return (out / "biomarkers.csv").read_bytes()


def test_a_dead_or_stuck_worker_costs_one_job(monkeypatch):
    calls = [
        ("dies", partial(os._exit, 3)),
        ("prints", partial(print, 1)),
        ("sums", partial(abs, -2)),
    ]
    outcomes = dict(workers.run_all(calls, workers=1, scheduler=None))
    assert "exit status 3" in str(outcomes.pop("dies"))
    assert outcomes == {"prints": None, "sums": 2}
    monkeypatch.setattr(workers, "TIME_LIMIT_S", 0.1)
    ((_, stuck),) = workers.run_all([(0, partial(time.sleep, 60))], workers=1, scheduler=None)
    assert "stopped" in str(stuck)


def test_an_interrupted_and_killed_run_ends_like_an_unbroken_one(study, unbroken, tmp_path):
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        run = start(study, tmp_path, "--workers", "1")
        wait_for_graphs(run, tmp_path, graphs_in(tmp_path) + 3)
        run.send_signal(stop)
        # The pipe closes only once the workers, which share it, have ended too.
        assert "Traceback" not in run.communicate()[0] and run.returncode == status
    assert graphs_in(tmp_path) < 24 and not (tmp_path / "biomarkers.csv").exists()
    start(study, tmp_path, "--workers", "2").communicate()
    assert (tmp_path / "biomarkers.csv").read_bytes() == unbroken
    assert not list(tmp_path.rglob("*.partial"))


def test_dask_gives_the_same_table_though_a_worker_is_killed(study, unbroken, tmp_path):
    pytest.importorskip("distributed")
    from benchmarks.cohort import dask_cluster

    with dask_cluster() as (address, dask_workers):
        run = start(study, tmp_path, "--scheduler", address)
        wait_for_graphs(run, tmp_path, 2)
        dask_workers[0].kill()
        assert graphs_in(tmp_path) < 24
        assert "Traceback" not in run.communicate()[0]
    assert (tmp_path / "biomarkers.csv").read_bytes() == unbroken


OWN_BIOMARKER = """
import vesselgraph as vg

def count(graph):
    return len(graph.segments)

@vg.biomarkers.biomarker("count")
def pieces(graph):
    return count(graph)
"""


def test_a_biomarker_of_a_script_with_no_main_guard(study, tmp_path):
    call = f"print(vg.analyze_cohort({str(study / '0.png')!r}, 'out', masks=True).pieces[0])"
    (tmp_path / "script.py").write_text(OWN_BIOMARKER + call)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"12.0"], done.stderr


def test_a_file_of_biomarkers_reaches_dask_workers_that_are_daemons(study, tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "mine.py").write_text(OWN_BIOMARKER)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        options = "--biomarkers", tmp_path / "mine.py", "--scheduler", cluster.scheduler_address
        said = start(study / "0.png", tmp_path / "out", *options).communicate()[0]
        failing = [(0, partial(int, "x"))]
        with pytest.raises(ValueError, match="invalid literal"):  # an error comes back as it is
            list(workers.run_all(failing, workers=1, scheduler=cluster.scheduler_address))
    assert "1 of 1" in said
    assert pd.read_csv(tmp_path / "out/biomarkers.csv").pieces.tolist() == [12]


def test_the_demo(tmp_path):
    done = subprocess.run([*COMMAND, "demo", "--out", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "bifurcations = " in done.stdout and (tmp_path / "overlays/retina.jpg").exists()
