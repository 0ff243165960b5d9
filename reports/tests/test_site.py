"""The report, opened from disk in headless Chromium."""

import json
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from lastbit_reports import site, store

HOSTILE = '<img src=x onerror="window.injected=1"> $\\bad{ ../&amp;'


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is missing; ./run test installs it"
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.set_network_conditions(offline=True, latency=0, throughput=0)
        yield browser


@pytest.fixture
def show(chromium, tmp_path):
    def build_and_open(run, width=1280):
        metrics = {"width": width, "height": 720, "deviceScaleFactor": 1, "mobile": False}
        chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        chromium.get(site.build(run, tmp_path / "site").as_uri())
        return chromium

    yield build_and_open
    assert chromium.get_log("browser") == []


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def visible(browser, selector):
    return [e for e in browser.find_elements(By.CSS_SELECTOR, selector) if e.is_displayed()]


def is_on_first_screen(element):
    return element.rect["y"] + element.rect["height"] <= 720


def plant(run, verdict, fault):
    result = next(r for r in run.held if (r["op"], r["dtype"]) == ("logcumsumexp", "complex64"))
    for figures in (result["total"], result["families"]["rising"]):
        figures.update(verdict=verdict, faults={fault: 3})


def test_the_first_screen_says_that_all_passed(show, run):
    browser = show(run)
    assert f"All {len(run.held)} checks passed" in find(browser, "#verdict").text
    assert is_on_first_screen(find(browser, "#kernels"))
    assert not visible(browser, "#kernels .failed")
    assert visible(browser, "#baselines .failed")


def test_the_first_screen_says_that_cuda_did_not_run(show, run):
    browser = show(run)
    assert "CUDA did not run" in find(browser, "#verdict").text
    assert "host-emulated" in find(browser, "#cuda-kernels").text
    assert "device-verified" not in find(browser, "#cuda-kernels").text


def test_the_first_screen_says_what_failed_and_links_to_it(show, run):
    plant(run, "failed", "wrong_class")
    browser = show(run)
    assert f"1 of {len(run.held)} checks failed" in find(browser, "#verdict").text
    failure = find(browser, "#verdict li")
    assert failure.text == "logcumsumexp · complex64 · lastbit: 3 wrong class, in rising"
    assert is_on_first_screen(failure)

    failure.find_element(By.TAG_NAME, "a").click()
    assert [section.get_attribute("id") for section in visible(browser, ".dtype")] == ["complex64"]
    assert "failed" in visible(browser, ".subjects tbody tr")[0].text


def test_undecided_or_empty_is_not_shown_as_a_pass(show, run):
    plant(run, "undecided", "undecided")
    assert "could not be decided" in find(show(run), "#verdict").text
    run.accuracy["results"].clear()
    assert "Nothing was checked" in find(show(run), "#verdict").text


def test_an_op_page_has_its_plots_tables_and_worst_cases(show, run):
    browser = show(run)
    browser.find_element(By.LINK_TEXT, "soft_margin_loss").click()
    assert [image.get_property("naturalWidth") > 0 for image in visible(browser, "img")] == [
        True
    ] * 2

    results = [r for r in run.accuracy["results"] if r["op"] == "soft_margin_loss"]
    rows = visible(browser, ".subjects tbody tr")
    assert [row.text.split()[0] for row in rows] == [result["subject"] for result in results]
    speeds = {row.text.split()[0]: row.find_elements(By.TAG_NAME, "td")[-2].text for row in rows}
    assert speeds.pop("lastbit:cuda-emulated") == speeds.pop("torch") == "\N{EN DASH}"
    assert all(float(speed) > 0 for speed in speeds.values())
    overflow = next(r for r in visible(browser, ".specials tr") if "exp overflows" in r.text)
    assert "[inf]\nwrong class" in overflow.text
    assert (
        results[0]["total"]["witnesses"]["worst"]["exact"]
        in find(browser, ".worst:not(.findings)").text
    )


def test_the_libraries_stand_side_by_side_and_link_to_their_faults(show, run):
    browser = show(run)
    heads = [cell.text.split()[0] for cell in visible(browser, "#side-by-side thead th")]
    rows = {row.text.split()[0]: row for row in visible(browser, "#side-by-side tbody tr")}
    cells = dict(
        zip(heads[1:], rows["soft_margin_loss"].find_elements(By.TAG_NAME, "td"), strict=True)
    )
    assert "✓" in cells["lastbit"].text
    assert "wrong class" in cells["torch"].text
    assert cells["libm"].text == "not offered"

    cells["torch"].find_element(By.TAG_NAME, "a").click()
    finding = find(browser, ".findings .witness:last-child")
    finding.find_element(By.TAG_NAME, "summary").click()
    assert "input       [-100]" in finding.text
    assert "torch.nn.functional.soft_margin_loss(input" in finding.text


def test_conventions_are_listed_apart_from_faults(show, run):
    browser = show(run)
    browser.find_element(By.LINK_TEXT, "logcumsumexp").click()
    visible(browser, ".tabs a")[1].click()
    titles = [title.text.splitlines()[0] for title in visible(browser, ".findings h4")]
    assert {"Convention: unwrapped phase", "gross error"} <= set(titles)


def test_tabs_show_one_dtype_at_a_time(show, run):
    browser = show(run)
    browser.find_element(By.LINK_TEXT, "logcumsumexp").click()
    assert [section.get_attribute("id") for section in visible(browser, ".dtype")] == ["float32"]
    visible(browser, ".tabs a")[1].click()
    assert [section.get_attribute("id") for section in visible(browser, ".dtype")] == ["complex64"]
    assert browser.execute_script("return scrollY") == 0


def test_no_page_is_wider_than_a_phone(show, run):
    browser = show(run, width=390)
    for link in [a.get_attribute("href") for a in visible(browser, "header a")]:
        browser.get(link)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_names_stay_text(show, run_folder, tmp_path):
    for path in run_folder.iterdir():
        text = path.read_text()
        for name in (
            "naive:log1p",
            "torch",
            "soft_margin_loss",
            "float32",
            "margin: target times input",
        ):
            text = text.replace(f'"{name}"', json.dumps(HOSTILE + name))
        path.write_text(text.replace("import torch", json.dumps(HOSTILE)[1:-1]))
    browser = show(store.load(run_folder))
    browser.find_element(By.LINK_TEXT, HOSTILE + "soft_margin_loss").click()
    assert HOSTILE + "naive:log1p" in find(browser, ".subjects").text
    assert all(image.get_property("naturalWidth") > 0 for image in visible(browser, "img"))
    assert browser.execute_script("return window.injected") is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "site"]


def test_a_report_replaces_only_a_report(run, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match="not a lastbit report"):
        site.build(run, tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
