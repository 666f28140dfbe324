"""The accuracy of every method on every set.

    python -m benchmarks.accuracy DATA [photographs] [masks] [--methods ...] [--sets ...]

By default it runs each set's test split, or its training split where it has no other.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from joblib import Parallel, delayed

import vesselgraph as vg
from benchmarks.case_scores import score_masks, score_photograph
from benchmarks.datasets import Case, cases
from benchmarks.markdown import number, percent, print_table
from vesselgraph.metrics import Scores, intervals, pool

METHODS = ("maps", "auto", "maps:multiseg", "multiseg", "nir", "crcfv")

# The scores of each image, by the first two cells of a row.
Results = dict[tuple[str, str], list[Scores]]
Column = Callable[[list[Scores]], str]


def pooled(name: str, show: Callable[[float | None], str] = number) -> Column:
    return lambda images: show(pool(_only(images, name)).get(name))


def bounded(name: str, show: Callable[[float | None], str] = number) -> Column:
    """With its 95% interval."""

    def cell(images: list[Scores]) -> str:
        low, high = map(show, intervals(_only(images, name)).get(name, (None, None)))
        return pooled(name, show)(images) + (f" ({low}–{high})" if low else "")

    return cell


def median(name: str) -> Column:
    def cell(images: list[Scores]) -> str:
        values = [each[name] for each in _only(images, name)]
        return percent(statistics.median(values)) if values else ""

    return cell


def _only(images: list[Scores], name: str) -> list[Scores]:
    return [Scores({name: each[name]}) for each in images if name in each]


precise, count = partial(percent, digits=2), partial(number, digits=1)
JUNCTIONS = {
    "Any": bounded("junction_f1"),
    "Bifurcation": bounded("junction_f1_bifurcation"),
    "Crossing": bounded("junction_f1_crossing"),
}
PIXELS = {
    "A/V detected, %": bounded("av_accuracy_detected", precise),
    "Coverage, %": pooled("av_coverage", percent),
    "A/V all, %": pooled("av_accuracy_all", precise),
    "Vessel AUC, %": pooled("auc", precise),
    "Dice": pooled("dice"),
    "Artery Dice": pooled("dice_artery"),
    "Vein Dice": pooled("dice_vein"),
    "Refused, %": pooled("refused", lambda share: percent(share or None, 0)),
}
PHOTOGRAPH_TABLES = {
    "Pixels": PIXELS,
    "Topology": {
        "clDice": pooled("cldice"),
        "Artery APLS": pooled("apls_artery"),
        "Vein APLS": pooled("apls_vein"),
        "COR": pooled("cor"),
        "INF": pooled("inf"),
        "TOPO": pooled("topo"),
        "Continuations": pooled("continuation_accuracy"),
        "Splits": pooled("tree_splits", count),
        "Merges": pooled("tree_merges", count),
        "Label changes": pooled("label_changes", count),
    },
    "Junction F1, against the set's table or else its labels' graph": JUNCTIONS,
    "Errors against the network alone, on pixels that both detect": {
        "Network alone, %": pooled("network_error", precise),
        "On the graph, %": pooled("graph_error", precise),
        "Ratio": bounded("error_ratio", partial(number, digits=2)),
    },
    "Calibration of `confidence`": {"Error": bounded("calibration_error")},
    "The disc": {
        "Centre within half a radius, %": pooled("disc_found", percent),
        "Median centre error, % of the radius": median("disc_offset"),
        "Median radius error, %": median("disc_radius_error"),
    },
    **{
        f"`{name}` against that of the reference labels and disc": {
            "With a value, %": pooled(f"{name}_measured", percent),
            "Mean error": bounded(f"{name}_error"),
            "Bias": pooled(f"{name}_bias"),
            "Lower limit": pooled(f"{name}_limit_low"),
            "Upper limit": pooled(f"{name}_limit_high"),
            "ICC": pooled(f"{name}_icc"),
        }
        for name in ("avr", "avr_arcades")
    },
}
MASK_TABLES = {
    "Junction F1 from reference masks, against the set's table": JUNCTIONS,
    "Dice of `from_masks(...).to_masks()` with the masks that went in": {
        "Vessels": pooled("dice"),
        "Artery": pooled("dice_artery"),
        "Vein": pooled("dice_vein"),
    },
}


def print_tables(tables: dict[str, dict[str, Column]], second: str, results: Results) -> None:
    for title, columns in tables.items():
        rows = [[*key, *(cell(each) for cell in columns.values())] for key, each in results.items()]
        if filled := [row for row in rows if any(row[2:])]:
            print_table(title, ["Set", second, *columns], filled)


def run(
    score: Callable[[Case], dict[str, Scores]], sets: dict[str, list[Case]], workers: int
) -> Iterator[tuple[str, str, Case, Scores]]:
    listed = [(name, case) for name, members in sets.items() for case in members]
    results = Parallel(workers)(delayed(score)(case) for _, case in listed)
    for (name, case), scored in zip(listed, results, strict=True):
        yield from ((name, method, case, scores) for method, scores in scored.items())


def choose_sets(options: argparse.Namespace, seen_note: str) -> dict[str, list[Case]]:
    splits = sorted({case.split for case in cases(options.data)})
    tested = {split.replace("/test", "/train") for split in splits if split.endswith("/test")}
    patterns = options.sets or set(splits) - tested
    sets = {}
    for split in splits:
        members = [c for c in cases(options.data, split) if fnmatch(c.id, options.ids)][
            : options.limit
        ]
        if members and any(
            fnmatch(split, each) or split.startswith(f"{each}/") for each in patterns
        ):
            note = seen_note if split.endswith("/train") else ""
            if options.ids != "*":  # whoever picks images knows whether they were held out
                note = f", ids `{options.ids}`"
            sets[f"`{split}` ({len(members)}{note})"] = members
    if not sets:
        raise SystemExit(f"no labelled images under {options.data} match; it has {splits}")
    return sets


def photographs(options: argparse.Namespace) -> None:
    """Nothing but the image goes in."""
    sets = choose_sets(options, "" if options.weights else ", seen in training")
    score = partial(score_photograph, methods=options.methods, weights=options.weights)
    results: Results = {}
    groups: Results = {}
    for name, method, case, scores in run(score, sets, options.workers):
        results.setdefault((name, f"`{method}`"), []).append(scores)
        if case.split.startswith("hrf/") and method == "auto":
            groups.setdefault((name, case.id.partition("_")[2]), []).append(scores)
    if options.weights:
        print(f"\nWeights: {options.weights.name}. Images that trained them are not marked.")
    print_tables(PHOTOGRAPH_TABLES, "Method", results)
    title = "`auto` by group: diabetic (dr), glaucoma (g) and healthy (h)"
    print_tables(
        {title: dict(list(PIXELS.items())[:3]) | {"Dice": pooled("dice")}}, "Group", groups
    )


def masks(options: argparse.Namespace) -> None:
    """The reference masks go in, so this scores the tracing alone."""
    results: Results = {}
    for name, source, _, scores in run(score_masks, choose_sets(options, ""), options.workers):
        results.setdefault((name, source), []).append(scores)
    print_tables(MASK_TABLES, "From", results)


SECTIONS = {"photographs": photographs, "masks": masks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument(
        "--methods",
        nargs="+",
        default=METHODS,
        help="METHOD or METHOD:paper; `maps` is the network alone, `maps:multiseg` the paper's",
    )
    parser.add_argument("--sets", nargs="+", help="such as rite/test, gave or '*/*'")
    parser.add_argument("--ids", default="*", help="only the images that match, such as '1[1-5]_*'")
    parser.add_argument("--limit", type=int, help="at most this many images of each split")
    parser.add_argument("--weights", type=Path, help="instead of the bundled weights")
    parser.add_argument("--workers", type=int, default=2, help="processes")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    print(f"vesselgraph {vg.__version__}. Counts are pooled; brackets hold 95% intervals.")
    for section in options.sections or SECTIONS:
        SECTIONS[section](options)


if __name__ == "__main__":
    main()
