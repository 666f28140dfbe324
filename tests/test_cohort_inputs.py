import datetime

import openpyxl
import pytest

from vesselgraph.cohort.inputs import Inputs
from vesselgraph.cohort.manifest import read_manifest
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc

CLEAN = """id,image,um_per_px,eye,disc_row,disc_col,disc_radius,note
007,é/a b.png,6.5,left,10.5,20,5,x
010,b.png,,right,,,,
"""


def jobs_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    return list(read_manifest(tmp_path / "m.csv"))


def test_a_manifest_row(tmp_path):
    first, second = jobs_of(tmp_path, CLEAN)
    assert first.files == {"image": tmp_path / "é" / "a b.png"}
    assert (first.um_per_px, first.eye, first.disc) == (6.5, "left", Disc(10.5, 20, 5))
    assert first.columns == {"id": "007", "note": "x"}
    assert (second.um_per_px, second.disc, second.fault) == (None, None, None)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(".5", ",5").replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("6.5", '"6,5"').replace(",", ", ", 3), "utf-8-sig"),
        (CLEAN.replace("image,um_per_px,eye", "Image ,Pixel size (µm),EYE"), "utf-8"),
        (CLEAN.replace("left", "OS").replace(",right", "NA,R"), "utf-8"),
        ("sep=,\nVisit 2,,\n\n" + CLEAN.replace("\n", ",,\n,,,,\n\n"), "utf-8"),
        (CLEAN + CLEAN.splitlines()[0], "utf-8"),
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text, encoding):
    assert jobs_of(tmp_path, text, encoding) == jobs_of(tmp_path, CLEAN)


def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path):
    (job,) = jobs_of(tmp_path, "image,Pixel size (µm),age\na.png,6.5,≥65\n")
    assert (job.um_per_px, job.columns) == (6.5, {"age": "≥65"})


def test_a_workbook_reads_like_its_csv(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("eyes")
    sheet.append(["Visit 2"])
    sheet.append([*CLEAN.splitlines()[0].split(","), "visit"])
    sheet.append([7, "é/a b.png", 6.5, "left", 10.5, 20, 5, "x", datetime.date(2024, 2, 1)])
    sheet.append([])
    sheet.append(["010", "b.png", None, "right"])
    sheet["A3"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    dated = CLEAN.replace("note", "note,visit").replace(",x", ",x,2024-02-01")
    assert list(Inputs([tmp_path / "m.xlsx"])) == jobs_of(tmp_path, dated)

    book.copy_worksheet(sheet)
    book.save(tmp_path / "two.xlsx")
    (tmp_path / "bad.xlsx").write_text(CLEAN)
    for name, cause in (("two.xlsx", "both fit"), ("bad.xlsx", "not a zip")):
        with pytest.raises(VesselGraphError, match=cause):
            list(read_manifest(tmp_path / name))


def test_one_column_of_windows_paths(tmp_path):
    (job,) = jobs_of(tmp_path, "image\nsite\\a.png\n")
    assert job.files == {"image": tmp_path / "site" / "a.png"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("6.5", "6,5", "more cells"),
        ("6.5", "six", "um_per_px is 'six'"),
        ("6.5", "inf", "um_per_px is 'inf'"),
        ("left", "both", "eye is 'both'"),
        ("10.5", '"1,050"', "units or thousands"),
        ("10.5", "", "all of disc_row"),
        ("é/a b.png", "", "names no image"),
    ],
)
def test_a_bad_cell_costs_its_row_alone(tmp_path, old, new, cause):
    first, second = jobs_of(tmp_path, CLEAN.replace(old, new))
    assert first.fault.startswith("line 2 of m.csv") and cause in first.fault
    assert first.columns["id"] == "007" and second.fault is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no column called image"),
        ("", "no column called image"),
        ("image,Image\n", "could both be image"),
        (CLEAN.replace(",x", ',"x'), "line 2 .* quotation mark"),
    ],
)
def test_an_unusable_manifest_names_the_cause(tmp_path, text, cause):
    with pytest.raises(VesselGraphError, match=cause):
        jobs_of(tmp_path, text)


def test_a_folder_is_walked_in_order(tmp_path):
    for name in ("b/1.JPG", "a/1.jpg", "a/._1.jpg", "a/notes.txt", ".cache/2.png", "IM01"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(128) + b"DICM" * (name == "IM01"))
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    inputs = Inputs([tmp_path])
    assert [job.image for job in inputs] == [
        str(tmp_path / n) for n in ("IM01", "a/1.jpg", "b/1.JPG")
    ]
    assert inputs.skipped == {".txt": 1}
