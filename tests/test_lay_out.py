"""The data folder, from mock downloads that have the public ones' names and formats."""

import json

import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import savemat

from benchmarks.datasets import cases
from benchmarks.downloads import DOWNLOADS
from benchmarks.lay_out import CHECKSUMS, checksums, lay_out, listed_ids


def put(root, name, content=None):
    """Text, or by default a picture that is white in a square about (row 15.5, col 23.5)."""
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        pixels = np.zeros((40, 48, 3), np.uint8)
        pixels[8:24, 16:32] = 255 if content is None else content
        Image.fromarray(pixels).save(path)
    return path


def rows(path):
    return pd.read_csv(path, dtype={"id": str}).values.tolist()


def test_rite_with_its_tables(tmp_path):
    rite, data = tmp_path / "rite", tmp_path / "data"
    for copy in "AV_groundTruth", "DRIVE":
        put(rite, f"{copy}/test/images/01_test.tif")
    put(rite, "AV_groundTruth/test/av/01_test.png", (255, 0, 0))
    put(rite, "AV_groundTruth/test/vessel/01_test.png")
    put(rite, "DRIVE/test/mask/01_test_mask.gif")
    put(rite, "RITE-test/od-masks/01_test.png")
    marks = {"annotations": [{"points": [[1, 2], [3, 4], [5, 6]], "angle": 75.89}]}
    put(rite, "RBAD/annotation_json/01_test.tif.png.json", json.dumps(marks))

    (problem,) = lay_out(tmp_path, data, {"rite/test": ["01"]})
    assert "junctions.csv" in problem and "JunctionsPos.mat" in problem
    savemat(rite / "01_test_JunctionsPos.mat", {"BiffPos": [[5, 7]], "CrossPos": [[9, 3]]})
    assert not lay_out(tmp_path, data, {"rite/test": ["01"]})
    (case,) = cases(data, "rite/test")
    assert case.labels().artery.sum() == case.fov().sum() == 256
    assert rows(case.folder / "discs.csv") == [["01", 15.5, 23.5, 9.0]]
    assert rows(case.folder / "angles.csv") == [["01", 4, 3, 75.9]]
    assert case.junctions().values.tolist() == [
        ["01", 4, 6, "bifurcation"],
        ["01", 8, 2, "crossing"],
    ]


def test_the_other_sets(tmp_path):
    idrid = "idrid/C. Localization"
    for name in (
        *("hrf/images/06_dr.JPG", "hrf/mask/06_dr_mask.tif", "hrf/av/06_dr_AVmanual.png"),
        *(f"gave/Data/GAVE/training/{kind}/g_033.png" for kind in ("images", "av", "masks")),
        *(f"ravir/RAVIR Dataset/train/training_{x}/IR_Case_043.png" for x in ("images", "masks")),
        "ravir/RAVIR Dataset/test/IR_Case_006.png",
        f"{idrid}/1. Original Images/b. Testing Set/IDRiD_061.jpg",
        "clinic/EYE FUNDUS/EYE FUNDUS1/0473_OD_f_1.jpg",
        "slo/image_examples/example1_mac.tif",
        *(f"drishti/drishtiGS_001{end}.png" for end in ("", "_ODsegSoftmap")),
    ):
        put(tmp_path, name)
    put(tmp_path, f"{idrid}/1. Original Images/a. Training Set/IDRiD_061.jpg", 99)
    for name in "b. IDRiD_OD", "IDRiD_Fovea":
        text = "Image No,X- Coordinate,Y - Coordinate,,\nIDRiD_061,22,10,,\n,,,,\n"
        put(tmp_path, f"{idrid}/2. Groundtruths/{name}_Center_Testing Set_Markups.csv", text)
    text = ",ImgID,DiscCenterCol,DiscCenterRow,DiscRadius\n0,06_dr.JPG,100,200,50\n"
    put(tmp_path, "hrf/Tools/HRF_DiscParameter.csv", text)
    ids = {"hrf/train": "06_dr", "gave/test": "g_033", "idrid/test": "IDRiD_061"}
    ids |= {"ravir/test": "IR_Case_043", "ravir/unlabelled": "IR_Case_006", "drishti/test": "001"}
    ids |= {"revisits/train": "0473_OD_f_1", "slo/test": "example1_mac"}

    data = tmp_path / "data"
    assert not lay_out(tmp_path, data, {split: [id_] for split, id_ in ids.items()})
    assert {case.split: case.id for case in cases(data, labelled=False)} == ids
    assert cases(data, "idrid/test", labelled=False)[0].image().shape[:2] == (10, 12)
    assert rows(data / "hrf/train/discs.csv") == [["06_dr", 584, 292, 146]]
    assert rows(data / "idrid/test/landmarks.csv") == [["IDRiD_061", 2.1, 5.1, 2.1, 5.1]]
    assert rows(data / "drishti/test/discs.csv") == [["001", 7.5, 11.5, 4.5]]
    assert rows(data / "revisits/train/eyes.csv") == [["0473_OD_f_1", "0473_OD", "right"]]


def test_a_fire_picture_in_two_pairs_keeps_one_name(tmp_path):
    for name, shade in {"A02_1": 50, "A02_2": 100, "A03_1": 50, "A03_2": 150}.items():
        put(tmp_path, f"fire/FIRE/Images/{name}.jpg", shade)
        put(tmp_path, f"fire/FIRE/Ground Truth/control_points_{name[:3]}_1_2.txt", "2 4 6 8\n")
    assert not lay_out(tmp_path, tmp_path / "data", {"fire/test": ["A02_1", "A02_2", "A03_2"]})
    out = tmp_path / "data/fire/test"
    assert rows(out / "points.csv")[1] == ["A03", "A02_1", "A03_2", 1.75, 0.75, 3.75, 2.75]
    assert {eye for _, eye in rows(out / "eyes.csv")} == {"A02_1"}


def test_a_split_is_whole_or_absent(tmp_path):
    put(tmp_path, "slo/image_examples/a_mac.tif")
    (problem,) = lay_out(tmp_path, tmp_path / "data", {"slo/test": ["a_mac", "a_onh"]})
    assert "a_onh.tif" in problem and not list((tmp_path / "data/slo").iterdir())


def test_no_image_is_in_two_splits():
    splits = listed_ids()
    for name in {split.partition("/")[0] for split in DOWNLOADS}:
        ids = [id_ for split in splits if split.startswith(f"{name}/") for id_ in splits[split]]
        assert len(set(ids)) == len(ids) > 0


def test_the_lists_and_checksums_are_those_of_the_data(data):
    for split, ids in listed_ids().items():
        if found := cases(data, split, labelled=False):
            assert [case.id for case in found] == ids
    ours = pd.read_csv(CHECKSUMS, dtype=str, index_col="part")["checksum"].to_dict()
    assert checksums(data, {"rite/test": []}).items() <= ours.items()
