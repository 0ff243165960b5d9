"""The calls that `lastbit bench` times must compute the same thing on both sides."""

import numpy as np
import pytest
from lastbit._suite.trials import trials

from lastbit import ops
from lastbit._names import Profile
from lastbit._subjects import timing
from lastbit._subjects.adapter import arguments_of
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter

TINY = [trial for trial in trials(Profile.NIGHTLY) if trial.size == "tiny"]


@pytest.mark.parametrize("trial", TINY, ids=lambda trial: f"{trial.op}-{trial.workload.name}")
def test_pytorchs_timed_call_gives_our_result(trial):
    options = trial.workload.options()
    inputs, out = timing.arrays_for(trial.op, trial.dtype, trial.workload.shape, options)
    ours = getattr(ops, trial.op)(*inputs, **arguments_of(trial.op, options))
    theirs = LibraryAdapter(LIBRARIES["torch"], np.empty(0)).fastest(
        trial.op, inputs, options, out
    )()
    np.testing.assert_allclose(theirs.numpy(), ours, rtol=1e-4, strict=True)
