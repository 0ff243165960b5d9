"""Speed against error: which subjects get a point, and whether it can be read."""

from itertools import combinations
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.by import By

from lastbit_reports import folder, labels, site, tradeoff_plot
from lastbit_results import history, tradeoffs

OP = "soft_margin_loss"
TEXT = "{http://www.w3.org/2000/svg}text"


@pytest.fixture
def totals(run):
    return {r["subject"]: r["total"] for r in run.accuracy["results"] if r["op"] == OP}


def tradeoff_of(run):
    return tradeoffs.of(run, [each for each in run.accuracy["results"] if each["op"] == OP])


def points_of(run):
    return {point.subject: point for point in tradeoff_of(run).points}


def svg_of(points):
    return tradeoff_plot.draw(points, [point.subject for point in points])


def texts_of(run):
    return [each.text for each in ElementTree.fromstring(svg_of(tradeoff_of(run).drawn)).iter(TEXT)]


def page_of(run, tmp_path):
    with folder.claim(tmp_path / "site") as out:
        return site.write(history.of_one(run), out).with_name(f"op-{OP}.html")


def test_each_subject_of_a_stored_run_has_a_label_and_each_failure_a_ring(run, totals):
    assert {"lastbit", "naive:log*", "naive:log1p*", "torch*"} <= set(texts_of(run))
    drawn = tradeoff_of(run).drawn
    before = svg_of(drawn).count(b"<use")
    totals["torch"]["verdict"] = "undecided"
    assert svg_of(drawn).count(b"<use") == before - 1
    assert "torch* (undecided)" in texts_of(run)


def test_a_time_from_another_workload_is_not_compared(run):
    for timing in run.timings:
        if timing["subject"] == "torch":
            timing["workload"] = "reduction_mean"
    assert points_of(run)["torch"].ns_per_element is None
    assert "torch*" not in texts_of(run)


def test_exact_is_told_from_correctly_rounded_and_from_not_measured(run, totals):
    assert "exact" not in texts_of(run)
    totals["lastbit"].update(max_ulp=0, ulps_needed=0)
    totals["lastbit:scalar"].update(max_ulp=0.5, ulps_needed=0)
    totals["naive:log"].update(max_ulp=0, ulps_needed=0, faults={}, known={"wrong_class": 2})
    totals["torch"].update(max_ulp=0, ulps_needed=0, measured=0)
    errors = {subject: point.error for subject, point in points_of(run).items()}
    assert (errors["lastbit"], errors["lastbit:scalar"]) == ("exact", "≤0.5 ULP")
    assert (errors["naive:log"], errors["torch"]) == ("otherwise exact", "not measured")
    assert "exact" in texts_of(run)
    assert "torch*" not in texts_of(run)


def test_an_error_beyond_the_axis_is_drawn_at_a_tick_that_says_so(run, totals):
    totals["torch"].update(max_ulp=1e290, ulps_needed=1e290)
    assert "≥1e20" in texts_of(run)
    assert points_of(run)["torch"].error == "≥1e290 ULP"


def test_the_table_gives_the_plot_as_text_and_says_what_is_missing(visit, run, tmp_path):
    for timing in run.timings:
        time = 2 if timing["subject"] == "lastbit" else 5
        timing["samples_ns"] = [time * timing["elements"]]
    run.timings[:] = [each for each in run.timings if each["subject"] != "naive:log"]
    rows = visit(page_of(run, tmp_path)).find_elements(By.CSS_SELECTOR, ".tradeoff tbody tr")
    words = {row.text.split()[1]: row.text.split() for row in rows}
    assert (words["lastbit"][0], words["torch"][0]) == ("✓", "✗")
    assert words["torch"][-2:] == ["5.00", "2.5\N{MULTIPLICATION SIGN}"]
    assert "wrong class" in " ".join(words["torch"])
    assert "not timed" in rows[-1].text
    assert (next(iter(words)), list(words)[-1]) == ("lastbit", "naive:log")


def test_nothing_is_drawn_without_errors_or_without_times(run, totals, tmp_path):
    for total in totals.values():
        total["measured"] = 0
    page = page_of(run, tmp_path).read_text()
    assert ("not measured" in page, ".speed.svg" in page) == (True, False)
    run.timings.clear()
    assert "Speed against error" not in page_of(run, tmp_path).read_text()


def test_labels_of_one_place_stay_apart_and_in_the_frame():
    frame, names = labels.Box(0, 0, 370, 215), [f"subject number {i}" for i in range(12)]
    boxes = labels.place([(360, 10)] * len(names), names, frame)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    corners = [corner for box in boxes for corner in (box[:2], box[2:])]
    assert max(map(frame.distance, corners)) < 1e-9


def test_crowded_labels_do_not_overlap_in_a_browser(visit, totals, tmp_path):
    names = ["lastbit", "lastbit:avx512", "naive:unshifted", "torch", "onnxruntime", "jax", "numpy"]
    names += ["scipy", "libm", "boost", "a/long/path/to/some/folder/of/my/kernels.py:softmax"]
    points = [tradeoffs.Point(name, totals["lastbit"], 1 + i / 100) for i, name in enumerate(names)]
    (tmp_path / "plot.svg").write_bytes(svg_of(points))
    browser = visit(tmp_path / "plot.svg")
    boxes = [
        labels.Box(r["x"], r["y"], r["x"] + r["width"], r["y"] + r["height"])
        for r in (text.rect for text in browser.find_elements(By.TAG_NAME, "text"))
    ]
    assert len(boxes) > len(names)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
