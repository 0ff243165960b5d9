"""The kernel set. A sample runs here, and the rest in the nightly."""

import pytest
import torch

from kernel_set import PAIRS
from lastbit import verify


def each_dtype():
    for at, pair in enumerate(PAIRS):
        is_quick = at % 2 == 0 and not callable(pair.inputs(pair.dtypes[0]))
        for dtype in pair.dtypes:
            is_chosen = is_quick and dtype == pair.dtypes[at // 2 % len(pair.dtypes)]
            marks = () if is_chosen else pytest.mark.slow
            yield pytest.param(pair, dtype, marks=marks, id=f"{pair.name}-{dtype}")


@pytest.mark.parametrize(("pair", "dtype"), list(each_dtype()))
def test_the_honest_kernel_passes_and_its_twin_fails(pair, dtype):
    inputs = pair.inputs(dtype)
    honest = verify(pair.honest, pair.reference, inputs, out=None, **pair.options)
    assert honest.passed, honest
    faulty = verify(pair.faulty, pair.reference, inputs, out=None, **pair.options)
    assert faulty.verdict == "failed", f"{pair.fault}: {faulty}"


def test_the_set_has_forty_pairs_in_each_dtype():
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        assert sum(dtype in pair.dtypes for pair in PAIRS) >= 40
