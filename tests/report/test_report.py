import os
import shutil

import pytest
from helpers import needs

from phonetk.report.page import write_report
from phonetk.stages.score import read_material
from phonetk.workdir.work import Work

PAPERS = [
    *(f"elitist-figure-{n}" for n in range(1, 5)),
    "elitist-table-1",
    "elitist-table-2",
    *(f"detector-figure-{n}" for n in range(1, 8)),
]


@pytest.fixture
def browser(tmp_path):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    for flag in [*flags.split(), f"user-data-dir={tmp_path}/profile", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@needs("chromium", "chromedriver")
def test_the_page_stands_alone_plays_and_keeps_labels_as_text(toy, tmp_path, browser):
    material = read_material([Work.open(toy)])
    material.notes.append(hostile := "<script>document.title = 'run'</script>")
    write_report(tmp_path / "report", material)
    browser.get(shutil.move(tmp_path / "report/index.html", tmp_path / "alone.html").as_uri())
    script = browser.execute_script
    assert set(PAPERS) <= set(script("return [...document.querySelectorAll('section')].map(s => s.id)"))
    assert script("return [...document.images].every(image => image.naturalWidth > 500)")
    assert script("return performance.getEntriesByType('resource').length") == 0
    assert browser.title == "phonetk report" and hostile in script("return document.body.innerText")
    durations = script(
        "return Promise.all([...document.querySelectorAll('audio')].map(a => new Promise(done => {"
        "a.oncanplay = a.onerror = () => done(a.duration); a.load(); })))"
    )
    assert len(durations) >= 12 and min(durations) > 0.2
    assert script("return document.querySelectorAll('table').length") == len(
        list((tmp_path / "report/tables").iterdir())
    )
