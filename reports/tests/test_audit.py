import math

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from lastbit_reports import audit
from lastbit_results.audits import AuditedCall, AuditedModule

MARKUP = "<b>x$\\y"


@pytest.fixture
def browser(visit, tmp_path):
    rows = [
        ("layers.0", "aten.mm", "passed", 3.0),
        ("layers.1", "aten.gelu", "failed", math.inf),
        ("layers.1", "aten.add", "passed", 0.5),
        (MARKUP, "mine.op", "undecided", None),
        ("", "aten.tanh", "passed", 9.0),
    ]
    calls = [
        AuditedCall(at, module, op, "float32[4]", "m.py:1", verdict, "has a reason", worst)
        for at, (module, op, verdict, worst) in enumerate(rows)
    ]
    drifts = {"": 1e-3, "layers.0": 1e-2, "layers.1": 1e-5, MARKUP: math.inf}
    modules = {name: AuditedModule(name, "Kind", x, x, 1e3 * x) for name, x in drifts.items()}
    page = audit.Page("failed", "1 failed", [], 16, calls, modules, calls[1], None)
    return visit(audit.write(page, tmp_path / "report"))


def shown(browser):
    names = browser.find_elements(By.CSS_SELECTOR, "tbody th > :first-child")
    return [name.text for name in names]


def click(browser, words):
    browser.find_element(By.XPATH, f"//button[normalize-space()='{words}']").click()


def test_the_tree_opens_on_the_worst_and_sorts_and_folds(browser):
    images = browser.find_elements(By.TAG_NAME, "img")
    assert [image.get_property("naturalWidth") > 0 for image in images] == [True] * 3
    first = ["the model", "layers", "1", "aten.gelu", "aten.add", "0"]
    assert shown(browser) == [*first, MARKUP, "mine.op", "aten.tanh"]
    click(browser, "Module or call")
    assert shown(browser)[:4] == ["the model", "layers", "0", "1"]
    click(browser, "layers")
    assert shown(browser) == ["the model", "layers", MARKUP, "mine.op", "aten.tanh"]
    click(browser, "Expand all")
    assert len(shown(browser)) == 10


def test_all_modules_or_all_calls_sort_as_one_list(browser):
    view = Select(browser.find_element(By.NAME, "view"))
    view.select_by_value("call")
    assert shown(browser) == ["aten.gelu", "mine.op", "aten.tanh", "aten.mm", "aten.add"]
    view.select_by_value("module")
    click(browser, "Own drift")
    assert shown(browser) == [MARKUP, "layers.0", "the model", "layers.1", "layers"]
