"""`vesselgraph review`."""

import signal
import sys
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vesselgraph import layout
from vesselgraph.cli.analyze import print_news

# Python changes threads this often, so that writing a large table does not slow the page.
_SWITCH_INTERVAL_S = 0.0002


def review(
    results: Annotated[Path, Argument(help="An output folder of `analyze`.")],
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    biomarkers: Annotated[
        list[Path] | None, Option(help="Each file of your own biomarkers that `analyze` was given.")
    ] = None,
    export_labels: Annotated[
        Path | None,
        Option(help="Serve nothing: write accepted and corrected images here, for `train`."),
    ] = None,
) -> None:
    """Look over a cohort in the browser: correct graphs, and accept or exclude images.

    Every decision is saved at once, and the tables follow. Ctrl-C ends the review.
    """
    from vesselgraph.cohort.plugins import import_file
    from vesselgraph.review.server import serving
    from vesselgraph.review.session import open_session
    from vesselgraph.review.training_set import export_training_set

    for file in biomarkers or ():
        import_file(file)
    with open_session(results) as session:
        print_news(results, session.run)
        if export_labels:
            written, left_out = export_training_set(session, export_labels)
            for cause in left_out:
                print(f"Left out: {cause}", file=sys.stderr)
            print(f"{written:,} images with their labels are in {export_labels}.")
            return
        session.warm_up()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with serving(session, port) as address:
            print(f"Review at {address}\nCtrl-C ends it.", flush=True)
            if browser:
                webbrowser.open(address)
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(60)
            print("\nBringing the tables up to date.")
    print(f"Table:  {results / layout.CSV}\nReport: {results / layout.REPORT}")
