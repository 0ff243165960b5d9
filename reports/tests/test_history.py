"""A folder of runs: what changed, where figures stepped, and the pages that say so."""

import copy
import csv
import json
import random
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.by import By

from lastbit_reports import site, steps
from lastbit_results import changes, history, store

OURS = ("soft_margin_loss", "float32", "lastbit")
HOSTILE = '=<img src=x onerror="window.injected=1"> $\\bad{ \x01&amp;'


@pytest.fixture
def nights(run, tmp_path):
    """Writes a run a day, each from the changes to make to lastbit's result."""
    run.accuracy["results"][:] = [r for r in run.accuracy["results"] if r["op"] == OURS[0]]

    def write(*days):
        for day, edits in enumerate(days, 1):
            night, total = copy.deepcopy(run), dict(edits)
            night.info.update(started=f"2030-01-{day:02}T02:00:00+00:00", commit=f"commit{day}")
            night.info["machine"] = total.pop("machine", "usual")
            night.info["seed"] = total.pop("seed", "0")
            slowdown = total.pop("slowdown", 1)
            for timing in (each for each in night.timings if each["subject"] == "lastbit"):
                timing["samples_ns"] = [slowdown * each for each in timing["samples_ns"]]
            for family, count in total.pop("nans", {}).items():
                figures = night.held[0]["families"]
                figures[family] = {
                    **figures.get(family, figures["normal_1"]),
                    **failed(wrong_class=count),
                }
            night.held[0]["total"].update(total)
            store.prepare(tmp_path / f"runs/{day:02}")
            store.save(night, tmp_path / f"runs/{day:02}")
        return tmp_path / "runs"

    return write


def failed(**faults):
    return {"verdict": "failed", "faults": faults}


def fresh(*days):
    return [{**edits, "seed": str(seed)} for seed, edits in enumerate(days)]


def nans(**counts):
    return {**failed(wrong_class=sum(counts.values())), "nans": counts}


@pytest.mark.parametrize(
    ("days", "kinds"),
    [
        ([{}, {"slowdown": 1.1}], []),
        ([{}, {"slowdown": 2}], ["slower"]),
        ([{"slowdown": 2}, {}], ["faster"]),
        ([{}, {"slowdown": 2, "machine": "other"}], []),
        ([{}, {"ulps_needed": 0.9}], ["less accurate"]),
        ([failed(wrong_class=1)], ["new failure"]),
        ([failed(wrong_class=1), failed(wrong_class=9)], []),
        ([failed(wrong_class=1), failed(wrong_class=1, crash=1)], ["new failure"]),
        ([failed(over_budget=1), {**failed(over_budget=1), "ulps_needed": 99}], ["new failure"]),
        ([nans(normal_1=1), nans(normal_1=5)], []),
        ([nans(normal_1=1), nans(normal_1=900)], ["new failure"]),
        ([nans(normal_1=1, tails=900), nans(normal_1=900, tails=1)], ["new failure"]),
        ([nans(normal_1=1), nans(normal_1=1, tails=1)], ["new failure"]),
        ([nans(normal_1=1), nans(normal_1=1, replay=1, search=900)], []),
        ([nans(normal_1=1, tails=1), nans(normal_1=1), nans(normal_1=1, tails=1)], ["new failure"]),
        (fresh(nans(normal_1=1, tails=1), nans(normal_1=1), nans(normal_1=1, tails=1)), []),
        (fresh(nans(normal_1=1), nans(normal_1=900)), ["new failure"]),
        (fresh(nans(long_rows=1), nans(long_rows=70_000)), []),
        ([nans(long_rows=1), nans(long_rows=70_000)], ["new failure"]),
        ([{"ulps_needed": 55}, {"ulps_needed": 90}], ["less accurate"]),
        ([{"ulps_needed": 55}, {"ulps_needed": 167_773}], ["new failure"]),
        (
            [{"ulps_needed": 167_773}, {"ulps_needed": 55}, {"ulps_needed": 167_773}],
            ["new failure"],
        ),
        ([failed(crash=1), {}], ["fixed"]),
        ([failed(crash=1), {"verdict": "undecided"}], []),
        ([failed(crash=1), {"verdict": "undecided"}, failed(crash=1)], []),
        ([failed(crash=1), {}, failed(crash=1)], ["new failure"]),
    ],
)
def test_what_changed(nights, days, kinds):
    *_, last = changes.of_each(history.load(nights(*days)).nights).values()
    assert [(change.kind, change.key) for change in last] == [(kind, OURS) for kind in kinds]


@pytest.mark.parametrize("seed", range(10))
def test_steps_are_found_in_noise_and_strays_are_not(seed):
    generator = random.Random(seed)
    noise = [generator.lognormvariate(0, 0.02) for _ in range(365)]
    noise[50] = noise[300] = 3
    assert steps.find(noise, 0.05) == []
    ((at, before, after),) = steps.find([x * 1.2 ** (i >= 200) for i, x in enumerate(noise)], 0.05)
    assert (at, after / before) == (200, pytest.approx(1.2, rel=0.02))


def texts(browser, selector):
    return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]


def test_a_change_is_on_top_and_leads_to_its_commits(nights, visit, tmp_path):
    slow = {"slowdown": 2}
    runs = nights({}, {}, {}, {"machine": "other"}, slow, slow, {**slow, **failed(crash=1)})
    browser = visit(site.publish(runs, tmp_path / "site")[1])
    change = browser.find_element(By.CSS_SELECTOR, "#changes li")
    assert change.text == "new failure soft_margin_loss · float32 · lastbit: 1 crash"
    assert change.rect["y"] < 720

    change.find_element(By.TAG_NAME, "a").click()
    assert texts(browser, ".dtype h2") == ["usual", "other"]
    listed = texts(browser, ".steps li")
    assert listed
    assert all(text.startswith("worse") and "commit3..commit5" in text for text in listed)
    browser.find_element(By.CSS_SELECTOR, ".steps a").click()
    assert browser.current_url.endswith("/run-05.html")

    for page in ("run-05.html", "runs.html", "history-soft_margin_loss.html"):
        browser = visit(tmp_path / "site" / page, width=390)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_damaged_and_unfinished_runs_are_named_and_skipped(nights, visit, tmp_path):
    runs = nights({}, {}, {}, {})
    (runs / "01/timings.json").write_text("{")
    (runs / "03/accuracy.json").unlink()
    (runs / "04/run.json").unlink()
    found, page = site.publish(runs, tmp_path / "site")
    assert [night.name for night in found.nights] == ["02"]

    browser = visit(page)
    assert browser.title.startswith("Not up to date")
    browser.find_element(By.LINK_TEXT, "Left out").click()
    assert [text[:30] for text in texts(browser, "#left-out + ul li")] == [
        "01: timings.json is not valid ",
        "03: accuracy.json cannot be re",
        "04: it is unfinished",
    ]


@pytest.mark.parametrize("name", ["run.json", "accuracy.json", "timings.json"])
def test_a_newer_format_is_refused(nights, tmp_path, name):
    runs = nights({}, {})
    path = runs / "01" / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 3}))
    with pytest.raises(ValueError, match=rf"01/{name} has format version 3.*upgrade"):
        site.publish(runs, tmp_path / "site")


def test_names_stay_text_in_pages_plots_and_data(nights, visit, tmp_path):
    runs = nights(*({"machine": HOSTILE, "slowdown": slowdown} for slowdown in (1, 1, 2, 2)))
    for path in runs.glob("*/*.json"):
        path.write_text(path.read_text().replace('"lastbit"', json.dumps(HOSTILE)))
    out = site.publish(runs, tmp_path / "site")[1].parent
    for page in out.glob("*.html"):
        assert visit(page).execute_script("return window.injected") is None
    assert "onerror" in texts(visit(out / "history-soft_margin_loss.html"), ".steps li")[0]

    for plot in out.glob("plots/*.svg"):
        assert "$\\bad{ \\x01&amp;" in "".join(ElementTree.parse(plot).getroot().itertext())
    with (out / "data/history.csv").open() as file:
        assert next(csv.DictReader(file))["subject"] == f"'{HOSTILE}"
