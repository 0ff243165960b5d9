"""The calls that `lastbit bench` times must compute the same thing on both sides."""

import numpy as np
import pytest

from lastbit import ops
from lastbit._names import SIGNATURES, Profile
from lastbit._subjects.adapter import options_of
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter
from lastbit._subjects.stopwatch import arguments_of
from lastbit._timing import peers

TINY = [each for each in peers.benchmarks(Profile.NIGHTLY) if each.size == "tiny"]


@pytest.mark.parametrize("may_fill", [False, True])
@pytest.mark.parametrize("call", TINY, ids=lambda each: f"{each.op}-{each.workload}")
def test_pytorchs_timed_call_gives_our_result(call, may_fill):
    op, (arrays, attributes, out) = call.op, arguments_of(call)
    inputs = [arrays[name] for name in SIGNATURES[op].inputs]
    ours = getattr(ops, op)(*inputs, **options_of(op, arrays, attributes))
    timed = LibraryAdapter(LIBRARIES["torch"]).repeatable(op, arrays, attributes, out, may_fill)
    # Autograd gives a tuple, of the one gradient.
    theirs = result[0] if isinstance(result := timed(), tuple) else result
    np.testing.assert_allclose(theirs.numpy(), ours, rtol=1e-4, strict=True)
