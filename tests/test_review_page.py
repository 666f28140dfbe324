"""The page in real browsers: opened from disk as `report.html`, and served for a review."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsers import WINDOW, Page, start_browser
from cohorts import grade_no_pictures, work_in_process, write_labels, write_photograph
from PIL import Image, ImageDraw

import vesselgraph as vg
from vesselgraph.biomarkers import Column
from vesselgraph.plot.overlay import LABEL_COLOURS
from vesselgraph.review.report import write_report
from vesselgraph.review.server import serving
from vesselgraph.review.session import open_session

Keys = pytest.importorskip("selenium.webdriver").Keys
HOSTILE = "<img src=x onerror=alert(1)> #50%?.png"


@pytest.fixture(scope="module")
def page(request):
    with start_browser(request.param) as browser:
        yield Page(browser)


in_chromium = pytest.mark.parametrize("page", ["chromium"], indirect=True)


@pytest.fixture
def out(tmp_path, monkeypatch):
    """Two eyes with an AVR, one without, and two failures of one cause."""
    work_in_process(monkeypatch)
    grade_no_pictures(monkeypatch)
    write_labels(tmp_path / HOSTILE, 2)
    with Image.open(write_labels(tmp_path / "av.png", spokes=20)) as labels:
        ImageDraw.Draw(labels).line([(100, 172), (78, 176)], (0, 0, 255), 3)  # across an artery
        labels.save(tmp_path / "av.png")
    write_photograph(tmp_path / "eye.png", tmp_path / "av.png")
    (tmp_path / "m.csv").write_text(
        "id,image,labels,disc_row,disc_col,disc_radius,um_per_px\n"
        f"P1,eye.png,av.png,100,100,20\n,,{HOSTILE},100,100,20\nP3,,av.png\n"
        "P4,,av.png,,,,0.1\n</script><b>,,av.png,,,,0.2\n"
    )
    options = {"workers": 1, "method": "crcfv", "network": False}
    vg.analyze_cohort(tmp_path / "m.csv", tmp_path / "out", **options)
    return tmp_path / "out"


def pixels_of(page, label):
    shot = Image.open(io.BytesIO(page.browser.get_screenshot_as_png())).convert("RGB")
    picture = np.array(shot, int)[80:, 280:-290]
    return (np.abs(picture - LABEL_COLOURS[label]).max(axis=2) < 30).sum()


@pytest.mark.parametrize("page", ["chromium", "firefox"], indirect=True)
def test_the_report(page, out):
    table = pd.read_parquet(out / "biomarkers.parquet")
    page.open(f"{(out / 'report.html').as_uri()}#column=avr&order=up")
    page.expect("#groups button", "5 in all", "2 with AVR", "1 without AVR", "2 failed")
    page.expect("#name", HOSTILE)
    page.expect("#numbers [data-name=avr] td", "avr", f"{table.avr[1]:.3f}")
    assert page.browser.execute_script("return document.body.scrollHeight") <= WINDOW[1]
    page.point_at(142, 142).perform()
    assert page.texts("#tip")[0].startswith("artery, confidence 1.00\n")
    assert pixels_of(page, "artery") > 200 and pixels_of(page, "vein") > 200
    page.click("input[name=artery]")
    assert pixels_of(page, "artery") == 0 and pixels_of(page, "vein") > 200

    page.click("#bars button", -1)
    page.expect("#rows .path", "eye.png · P1")
    page.until(lambda: "image=P1" in page.browser.current_url)
    page.browser.refresh()
    page.expect("#name", "eye.png · P1")
    assert page.count("#filters button") == 1 and page.count("#layers input:not(:checked)") == 1
    page.browser.back()
    page.expect("#name", HOSTILE)

    page.click("#open-summary")
    assert page.texts("#causes button")[0].startswith("um_per_px=0.1–0.2 is not a plausible")
    page.click("#causes button")
    page.expect("#rows .path", "av.png · P4", "av.png · </script><b>")
    assert page.texts("#filters button")[0].startswith("✕ um_per_px=… is not")
    page.click("#groups [name=all]")
    page.press("/", "p3 ")
    page.expect("#name", "av.png · P3")
    page.expect("#ratio-title", "No AVR vessels")
    page.expect("#notes li", "No avr: the optic disc is not known.")


@in_chromium
def test_a_report_of_a_hundred_thousand_rows(page, tmp_path):
    size, names = 100_000, ["doubt", *"abcdefghijk"]
    table = pd.DataFrame(dict.fromkeys(names, np.arange(size) / size))
    table.loc[4321, "a"], table["k"] = 2, 0.61648
    table["image"] = [f"eye{number}.jpg" for number in range(size)]
    table = table.assign(status="ok", graph="graphs/" + table.image, reasons="", gradable=1.0)
    table.assign(review=None, review_reason=None).to_parquet(tmp_path / "biomarkers.parquet")
    columns = [Column(name, "ratio", "", "quality") for name in names]
    write_report(tmp_path, columns, {"inputs": size, "graphs_made_by": {}})

    page.open(f"{(tmp_path / 'report.html').as_uri()}#column=a")
    assert page.count("#rows li") == 50 and page.texts("#rows .path")[0] == "eye4321.jpg"
    page.click("#next")
    page.expect("#range", "51–100 of 100,000")
    page.click("#column option", 11)
    page.expect("#axis span", "n = 100,000, always 0.616")


def expect_corrections(page, session, count):
    """Returns the graph that the page shows."""
    page.until(lambda: len(session.decision(session.entry(0)).edits) == count)
    with session.lock:
        graph = session.graph(session.entry(0), session.decision(session.entry(0)))
    script = "return import('viewer.js').then(viewer => viewer.image.revision)"
    page.until(lambda: page.browser.execute_script(script) == session.image(0)[0]["revision"])
    return graph


@in_chromium
def test_corrections_with_the_pointer(page, out):
    graph = vg.load(out / "graphs/P1.vgz")
    automatic = vg.measure(graph)["avr"]
    with open_session(out) as session, serving(session) as address:
        page.open(f"{address}#image=P1")
        page.point_at(142, 142).click().perform()
        graph = graph.relabel(subtree=graph.nearest(142, 142), label="artery")
        assert expect_corrections(page, session, 1) == graph
        texts = (f"{avr:.3f}" for avr in (automatic, vg.measure(graph)["avr"]))
        page.expect("#numbers [data-name=avr] td", "avr", *texts)

        page.click("[data-tool=junction]")
        node = int(graph.nodes.query("kind == 'crossing'").index[0])
        page.point_at(*graph.node_coords[node]).click().perform()
        graph = graph.make_fork(node)
        assert expect_corrections(page, session, 2) == graph

        page.click("[data-tool=remove]")
        page.click("[data-reach=tree]")
        page.point_at(58, 58).click().perform()
        graph = graph.remove(graph.segment_trees == graph.segment_trees[graph.nearest(58, 58)])
        assert expect_corrections(page, session, 3) == graph

        page.point_at(104, 97, page.point_at(100, 100).click_and_hold()).release().perform()
        disc = expect_corrections(page, session, 4).disc
        assert (disc.row, disc.col, disc.radius) == pytest.approx((104, 97, 20), abs=0.5)
        page.click("#undo")
        expect_corrections(page, session, 3)

        session.act(0, {"revision": 5, "action": "judge", "verdict": "accepted"})  # another tab
        page.click("#redo")
        page.until(lambda: "Another tab" in page.texts("#message")[0])
        assert expect_corrections(page, session, 3) == graph
    assert pd.read_parquet(out / "biomarkers.parquet").avr[0] == vg.measure(graph)["avr"]


@in_chromium
def test_a_whole_pass_from_the_keyboard(page, out):
    with open_session(out) as session, serving(session) as address:
        page.open(f"{address}#column=avr&group=waiting")
        page.browser.get_log("browser")
        page.press("z", "r", "+")
        page.until(lambda: page.count("#picture.red-free image") == 2)  # the whole photograph
        page.press("5", Keys.RIGHT, Keys.ENTER)
        expect_corrections(page, session, 1)
        page.press("f", Keys.LEFT, Keys.ENTER)
        assert expect_corrections(page, session, 2).scene.fovea[1] < 100
        page.press("z", holding=Keys.CONTROL)
        expect_corrections(page, session, 1)
        page.press("a")
        page.expect("#name", HOSTILE)
        page.press("x", "too dark", Keys.ENTER)
        page.expect("#name", "av.png · P3")
        page.press("a")
        page.expect("#verdict", "accepted")
        page.browser.refresh()
        page.expect("#groups [name=waiting]", "0 to review")
        assert page.browser.get_log("browser") == []
    table = pd.read_csv(Path(out, "biomarkers.csv"))
    assert table.review[:3].tolist() == ["corrected", "excluded", "accepted"]
    assert table.review_reason[1] == "too dark"
