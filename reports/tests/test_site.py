"""The report, opened from disk in headless Chromium."""

import json
import re

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from lastbit_reports import folder, plots, site
from lastbit_results import history, store

HOSTILE = '<img src=x onerror="window.injected=1"> $\\bad{ ../&amp;'


@pytest.fixture
def show(visit, tmp_path):
    def build_and_open(run):
        with folder.claim(tmp_path / "site") as out:
            return visit(site.write(history.of_one(run), out))

    return build_and_open


@pytest.fixture(scope="module")
def overview(sample, tmp_path_factory):
    return site.publish(sample, tmp_path_factory.mktemp("site"))[1]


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


def test_the_first_screen_says_that_all_passed(visit, overview, run):
    browser = visit(overview)
    assert f"All {len(run.held)} checks passed" in find(browser, "#verdict").text
    assert is_on_first_screen(find(browser, "#kernels"))
    assert not visible(browser, "#kernels .failed")
    assert visible(browser, "#baselines .failed")


def test_the_overview_allows_for_cancellation_and_the_ops_page_has_the_raw_error(show, run):
    result = next(r for r in run.held if (r["op"], r["dtype"]) == ("logcumsumexp", "complex64"))
    result["total"].update(max_ulp=1e290, ulps_needed=0.503)
    browser = show(run)
    assert "✓ 0.503" in find(browser, "#kernels").text
    assert not re.search("1e290|†", find(browser, "body").text)
    find(browser, "#kernels a[href='op-logcumsumexp.html#complex64']").click()
    assert "≥1e290" in visible(browser, ".subjects")[0].text


def test_a_stored_run_whose_subjects_had_other_inputs_says_so(visit, overview):
    assert "on other inputs" in find(visit(overview), "#side-by-side").text


def test_the_first_screen_says_that_cuda_did_not_run(visit, overview):
    browser = visit(overview)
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


@pytest.mark.filterwarnings("error")
def test_a_check_with_no_outputs_is_plotted_without_a_warning(run):
    result = run.accuracy["results"][0]
    result["total"].update(by_input=[], histogram=[])
    assert b"<svg" in plots.error_histogram([result])
    assert b"<svg" in plots.error_against_input([result], "x")


def test_an_op_page_has_its_plots_tables_and_worst_cases(visit, overview, run):
    browser = visit(overview)
    browser.find_element(By.LINK_TEXT, "soft_margin_loss").click()
    assert [image.get_property("naturalWidth") > 0 for image in visible(browser, "img")] == [
        True
    ] * 3

    results = [r for r in run.accuracy["results"] if r["op"] == "soft_margin_loss"]
    rows = visible(browser, ".subjects tbody tr")
    assert [row.text.split()[0] for row in rows] == [result["subject"] for result in results]
    speeds = {row.text.split()[0]: row.find_elements(By.TAG_NAME, "td")[-2].text for row in rows}
    assert speeds.pop("lastbit:cuda-emulated") == "\N{EN DASH}"
    assert all(float(speed) > 0 for speed in speeds.values())
    overflow = next(r for r in visible(browser, ".specials tr") if "exp overflows" in r.text)
    assert "[inf]\nwrong class" in overflow.text
    assert (
        results[0]["total"]["witnesses"]["worst"]["exact"]
        in find(browser, ".worst:not(.findings)").text
    )


def test_the_libraries_stand_side_by_side_and_link_to_their_faults(visit, overview):
    browser = visit(overview)
    heads = [cell.text.split()[0] for cell in visible(browser, "#side-by-side thead th")]
    rows = {row.text.split()[0]: row for row in visible(browser, "#side-by-side tbody tr")}
    cells = dict(
        zip(heads[1:], rows["soft_margin_loss"].find_elements(By.TAG_NAME, "td"), strict=True)
    )
    assert "✓" in cells["lastbit"].text
    assert "wrong class" in cells["torch"].text
    assert cells["libm"].text == "not offered"

    cells["torch"].find_element(By.TAG_NAME, "a").click()
    finding = next(e for e in visible(browser, ".findings .witness") if "wrong class" in e.text)
    finding.find_element(By.TAG_NAME, "summary").click()
    assert "input       [-100]" in finding.text
    assert "torch.nn.functional.soft_margin_loss(input" in finding.text


def test_conventions_are_listed_apart_from_faults(visit, overview):
    browser = visit(overview)
    browser.find_element(By.LINK_TEXT, "logcumsumexp").click()
    visible(browser, ".tabs a")[1].click()
    titles = [title.text.splitlines()[0] for title in visible(browser, ".findings h4")]
    assert {"Convention: unwrapped phase", "gross error"} <= set(titles)


def test_tabs_show_one_dtype_at_a_time(visit, overview):
    browser = visit(overview)
    browser.find_element(By.LINK_TEXT, "logcumsumexp").click()
    assert [section.get_attribute("id") for section in visible(browser, ".dtype")] == ["float32"]
    visible(browser, ".tabs a")[1].click()
    assert [section.get_attribute("id") for section in visible(browser, ".dtype")] == ["complex64"]
    assert browser.execute_script("return scrollY") == 0


def column(browser, index):
    cells = browser.find_elements(By.CSS_SELECTOR, f"#check-table tbody tr > :nth-child({index})")
    return [cell.get_attribute("data-value") for cell in cells]


def test_checks_are_filtered_and_sorted_and_the_view_has_a_link(visit, overview, run):
    browser = visit(overview)
    assert len(column(browser, 1)) == len(run.accuracy["results"])
    Select(find(browser, "select[name=subject]")).select_by_value("torch")
    find(browser, "input[name=q]").send_keys("FLOAT32")
    assert sorted(column(browser, 1)) == ["log1p", "logcumsumexp", "soft_margin_loss"]

    for is_descending in (False, True):
        find(browser, "th[data-column=ulp] button").click()
        errors = list(map(float, column(browser, 5)))
        assert errors == sorted(errors, reverse=is_descending)
    browser.refresh()
    assert list(map(float, column(browser, 5))) == errors


def test_a_complex_op_has_its_map_and_its_grid_of_infinities(visit, overview):
    browser = visit(overview.with_name("op-logcumsumexp.html"))
    assert not visible(browser, ".maps")
    visible(browser, ".tabs a")[1].click()
    maps = visible(browser, ".maps img")
    assert [image.get_property("naturalWidth") > 0 for image in maps] == [True] * 3
    (ours,) = visible(browser, "table.grid")
    assert len(ours.find_elements(By.CSS_SELECTOR, "tbody td")) == 100
    assert not ours.find_elements(By.CSS_SELECTOR, ".failed")
    assert (
        "lastbit replay logcumsumexp/complex64/"
        in visible(browser, ".worst:not(.findings) .replay")[0].text
    )


@pytest.mark.parametrize("width", [390, 1280])
def test_the_top_bar_leads_to_each_of_many_ops(visit, run, tmp_path, width):
    model = next(result for result in run.accuracy["results"] if result["op"] == "log1p")
    for number in range(50):
        run.accuracy["ops"][f"op_{number}"] = run.accuracy["ops"]["log1p"]
        run.accuracy["results"].append({**model, "op": f"op_{number}"})
    with folder.claim(tmp_path / "site") as out:
        page = site.write(history.of_one(run), out, lambda _, plots, label: [b""] * len(plots))
    browser = visit(page, width=width)
    assert find(browser, "header").rect["height"] < 60
    find(browser, "header summary").click()
    links = {a.get_dom_attribute("href") for a in visible(browser, "header .menu a")}
    assert links == {each.name for each in page.parent.glob("op-*.html")}
    assert len(links) == 53
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width


def test_every_link_leads_to_a_file(overview):
    pages = "".join(page.read_text() for page in overview.parent.glob("*.html"))
    targets = set(re.findall(r'(?:href|src)="([^"#:]+)["#]', pages))
    assert {"data/accuracy.json", "data/history.csv"} <= targets
    assert [name for name in targets if not (overview.parent / name).is_file()] == []


def test_the_dark_scheme_swaps_ink_and_paper(visit, overview):
    def lightness(scheme):
        body = find(visit(overview, scheme=scheme), "body")
        colours = map(body.value_of_css_property, ("color", "background-color"))
        return [sum(map(int, re.findall(r"\d+", colour)[:3])) / 765 for colour in colours]

    (ink, paper), (dark_ink, dark_paper) = lightness("light"), lightness("dark")
    assert max(ink, dark_paper) < 0.2 < 0.8 < min(paper, dark_ink)


def test_no_page_is_wider_than_a_phone(visit, overview):
    browser = visit(overview, width=390)
    for link in [a.get_attribute("href") for a in visible(browser, "header a")]:
        browser.get(link)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_names_stay_text(show, run_folder, tmp_path):
    for path in run_folder.glob("*.json"):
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


def test_a_report_replaces_only_a_report(sample, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match="not a lastbit report"):
        site.publish(sample, tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
