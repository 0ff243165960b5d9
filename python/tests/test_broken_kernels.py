"""The checks must be able to fail."""

import pytest

EXPECTED = {
    "few_ulp_off": "over_budget",
    "dropped_tail": "over_budget",
    "flushed_subnormals": "flushed_subnormal",
    "wrong_zero": "wrong_zero_sign",
    "all_zeros": "over_budget",
    "unwritten_output": "unwritten",
    "only_on_long_rows": "over_budget",
    "only_on_strided_input": "over_budget",
    "only_on_one_special_value": "wrong_class",
}


@pytest.fixture(scope="module", params=["softmax", "expm1"])
def results(request, as_json, broken):
    op = request.param
    names = {name: broken(f"{op}_{name}") for name in EXPECTED} | {"right": broken(f"right_{op}")}
    subjects = [word for subject in names.values() for word in ("--subject", subject)]
    found = as_json(1, "check", op, "--ulps", 2, "--dtype", "float32", *subjects)["results"]
    return dict(zip(names, found, strict=True))


def test_the_right_kernel_passes(results):
    assert results["right"]["total"]["verdict"] == "passed"
    assert results["right"]["findings"] == []


@pytest.mark.parametrize(("name", "fault"), EXPECTED.items())
def test_each_broken_kernel_fails_with_a_shrunk_case(results, name, fault):
    assert results[name]["total"]["verdict"] == "failed"
    findings = [each for each in results[name]["findings"] if each["kind"] == fault]
    assert all(finding["recurs"] for finding in findings)
    least = min(finding["elements"] for finding in findings)
    if name == "only_on_long_rows":
        assert least > 2**16
    elif name == "dropped_tail":
        assert least % 16 == 13
    else:
        assert least <= 4


def test_a_fault_is_placed_in_the_families_that_show_it(results):
    def failing(name):
        return {family for family, own in results[name]["families"].items() if own["faults"]}

    assert failing("only_on_strided_input") == {"strided"}
    assert "long_rows" in failing("only_on_long_rows")
    assert all(family.startswith("long_") for family in failing("only_on_long_rows"))
