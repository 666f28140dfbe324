"""How long a grader waits in `vesselgraph review`, on HRF images in a large cohort.

    python -m benchmarks.review DATA [--rows N] [--clicks N]

Needs chromium and chromedriver. Times run in the page, from the event to the frame that shows its
result. The later clicks come while the tables are being written again.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import vesselgraph as vg
from benchmarks.markdown import number, print_table
from tests.browsers import Page, start_browser
from vesselgraph.cohort.ledger import Turn, open_ledger, pack

PHOTOGRAPHS = 4
PAUSE_S = 0.3
TIMED = """
const [act, done] = arguments;
import("viewer.js").then((viewer) => {
  const press = (key) =>
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  if (act === "Enter") press("ArrowRight");
  const [before, started] = [viewer.image, performance.now()];
  press(act);
  const finish = () => done(performance.now() - started);
  const check = () =>
    viewer.image && viewer.image !== before ? setTimeout(finish) : requestAnimationFrame(check);
  requestAnimationFrame(check);
});
"""


def make_cohort(data, out, rows):
    """A few analysed photographs, whose results the other rows repeat in turn."""
    photographs = sorted(data.glob("hrf/train/images/*"))[:PHOTOGRAPHS]
    vg.analyze_cohort(photographs, out, workers=1, progress=False)
    with open_ledger(out) as ledger, ledger.transaction():
        originals = list(ledger.entries())
        copied = "stamp, content, settings, measured_as, ok, geometry"
        for index in range(len(originals), rows):
            entry, name = originals[index % len(originals)], f"eye{index}"
            key = ledger.db.execute(
                f"INSERT INTO results (name, folded_name, row, {copied}) "
                f"SELECT ?1, ?1, ?3, {copied} FROM results WHERE id = ?2",
                [name, entry.id, pack(ledger.row(entry) | {"graph": f"graphs/{name}.vgz"})],
            ).lastrowid
            job = replace(entry.job, image=f"{name}.jpg").to_json()
            ledger.db.execute(
                "INSERT INTO cohort VALUES (NULL, ?, ?, '', ?)", [key, job, Turn.DONE]
            )
            if index < 1000:  # no more are looked at
                for folder, extension in (
                    ("graphs", "vgz"),
                    ("layers", "jpg"),
                    ("overlays", "jpg"),
                ):
                    original = out / folder / f"{entry.name}.{extension}"
                    original.with_stem(name).hardlink_to(original)
        ledger.set_fact("published", False)


def waits(address, clicks):
    seconds = {"From a click to new numbers": [], "To the next image": []}
    with start_browser("chromium") as browser:
        page = Page(browser)
        page.open(f"{address}#column=corrections")  # all 0, so the order is that of the rows
        for _ in range(clicks + 1):
            for times, key in zip(seconds.values(), ("Enter", "j"), strict=True):
                times.append(browser.execute_async_script(TIMED, key))
                time.sleep(PAUSE_S)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--clicks", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        make_cohort(arguments.data, Path(folder), arguments.rows)
        command = [sys.executable, "-m", "vesselgraph", "review", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as review:
            try:
                found = waits(review.stdout.readline().split()[-1], arguments.clicks)
            finally:
                review.kill()
    rows = [
        [what, *(number(ms, 0) for ms in (times[0], np.median(times[1:]), max(times[1:])))]
        for what, times in found.items()
    ]
    header = ["Wait", "First, ms", "Median of the rest, ms", "Longest, ms"]
    print_table(f"A review of {arguments.rows:,} rows", header, rows)


if __name__ == "__main__":
    main()
