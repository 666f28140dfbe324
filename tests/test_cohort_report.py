"""The report, opened from disk in a real browser."""

import io
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from cohorts import work_in_process, write_labels
from PIL import Image

import vesselgraph as vg
from vesselgraph.plot.overlay import LABEL_COLOURS
from vesselgraph.review.report import SHOWN, write_report

HOSTILE = "<img src=x onerror=alert(1)> #50%?.png"


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "window-size=1300,1500"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def pixels_of(browser, label):
    browser.execute_script("return Promise.all([...document.images].map(i => i.decode()))")
    shot = Image.open(io.BytesIO(find(browser, "#stack")[0].screenshot_as_png)).convert("RGB")
    return (np.abs(np.array(shot, int) - LABEL_COLOURS[label]).max(axis=2) < 30).sum()


def test_layers_failures_and_hostile_text(browser, tmp_path, monkeypatch):
    work_in_process(monkeypatch)
    write_labels(tmp_path / HOSTILE)
    (tmp_path / "m.csv").write_text(f"labels\n{HOSTILE}\n</script><b>.png\n")
    vg.analyze_cohort(tmp_path / "m.csv", tmp_path / "out", workers=1)
    browser.get((tmp_path / "out/report.html").as_uri())

    find(browser, "#rows tr")[0].click()
    assert find(browser, "#name")[0].text == HOSTILE
    assert pixels_of(browser, "artery") > 500 and pixels_of(browser, "vein") > 500
    find(browser, "input[name=artery]")[0].click()
    assert pixels_of(browser, "artery") == 0 and pixels_of(browser, "vein") > 500

    find(browser, "#failures tr")[0].click()
    cells = [cell.text for cell in find(browser, "#rows td")]
    assert cells == ["</script><b>.png", "the labels file is missing"]
    assert browser.get_log("browser") == []


def test_a_hundred_thousand_rows(browser, tmp_path):
    numbers = np.arange(100_000)
    table = pd.DataFrame(dict.fromkeys(SHOWN, numbers * 7 % 100_000 // 10 / 1e4))
    table.loc[4321, "doubt"] = 1
    names = [f"eye{number}.jpg" for number in numbers]
    table = table.assign(image=names, status="ok", graph="graphs/a.vgz", reasons="")
    table.to_parquet(tmp_path / "biomarkers.parquet")
    write_report(tmp_path, [], {"ok": 100_000, "inputs": 100_000})
    browser.get((tmp_path / "report.html").as_uri())

    assert len(find(browser, "#rows tr")) == 50
    assert find(browser, "#rows td")[0].text == "eye4321.jpg"
    find(browser, "#next")[0].click()
    assert find(browser, "#range")[0].text == "51–100 of 100,000"
    find(browser, "#search")[0].send_keys("99999")
    assert find(browser, "#name")[0].text == "eye99999.jpg"
