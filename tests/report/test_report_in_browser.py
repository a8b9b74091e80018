import numpy as np
import pytest

from gridsearch.outputs.report import write_report
from tests.report.reading import HOSTILE, hostile_keys
from tests.support import frame, planted, sweep

pytestmark = pytest.mark.system


def opened(page, results):
    page.on("dialog", lambda dialog: (page.errors.append(dialog.message), dialog.dismiss()))
    page.goto(write_report(results).as_uri())
    page.wait_for_selector("#board tbody tr")
    return page


def column(page, title):
    place = page.locator("#board th").all_text_contents().index(title) + 1
    return page.locator(f"#board td:nth-child({place})").all_text_contents()


def test_the_page_renders_and_names_stay_text(browser_page, tmp_path):
    page = opened(browser_page, results := sweep(tmp_path, **hostile_keys()))
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) >= 12
    assert min(widths) > 400
    genes = results.gene_table()["gene"][: results.recommended()["n_genes"]].tolist()
    assert HOSTILE[0] in genes
    assert page.locator(".chips span").all_text_contents() == genes
    page.get_by_label("selector").select_option(label=HOSTILE[0])
    assert column(page, "selector") == [HOSTILE[0]] * 6
    page.fill("#words", "=1+1")
    assert column(page, "classifier") == ["=1+1"] * 4
    page.fill("#words", "nothing")
    assert page.text_content("#count") == "No run matches."
    for width in (1500, 1024, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.errors, page.outside) == ([], [])


def test_a_hundred_thousand_runs(browser_page, tmp_path):
    costs = [*np.geomspace(0.001, 0.9, 497).round(7).tolist(), 1, 1.5, 10]
    keys = {"gene_counts": list(range(1, 101)), "selectors": {"snr": {}, "variance": {}}}
    keys |= {"classifiers": {"linear_svm": {"C": costs}}, "validation": {"kfold": {"folds": 2}}}
    results = sweep(tmp_path, frame(*planted(20, 100, shift=1.5)), **keys)
    page, board = opened(browser_page, results), results.leaderboard()
    assert write_report(results).stat().st_size < 10_000_000
    assert page.text_content("#count") == "1 to 20 of 100,000"
    assert page.locator("#board tr.recommended code").get_attribute("title") == results.estimate().run
    page.get_by_role("button", name="MCC").click()
    page.get_by_role("button", name="MCC").click()
    assert column(page, "MCC") == [f"{score:.3f}" for score in board["mcc"].nsmallest(20)]
    page.fill("#words", "SNR c = 1")
    assert page.text_content("#count") == "1 to 20 of 100"
    page.get_by_role("button", name="genes").click()
    page.click("#next")
    assert column(page, "genes") == [str(count) for count in range(80, 60, -1)]
    page.fill("#words", board["run"].iloc[-1])
    assert column(page, "parameters") == [board["parameters"].iloc[-1]]
    assert (page.errors, page.outside) == ([], [])
