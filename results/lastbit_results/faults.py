"""Which faults fail, and when one has become far commoner."""

LESSER = ("flushed_subnormal", "wrong_zero_sign", "gross_error", "shared_overflow")
"""Without a budget these are only remarks."""
MILDER_THAN_OVER_NOISE = ("rms_over_noise", "gross_error")
ONLY_WITHOUT_A_BUDGET = ("over_noise", *MILDER_THAN_OVER_NOISE)
SIZED = ("over_budget", *ONLY_WITHOUT_A_BUDGET)
"""These have an error in ULP."""
OF_CALLS = (
    "changed_input",
    "changed_mode",
    "crash",
    "exception",
    "rms_over_noise",
    "stray_write",
    "time_out",
    "wrong_dtype",
    "wrong_shape",
)
"""These are counted once for a call, and the others once for an output."""
FATAL = ("crash", "time_out")
"""These end the kernel's process."""

OF_ACCURACY = ("over_noise", "rms_over_noise", "bias")
OF_KERNELS = (
    *OF_ACCURACY,
    "cached_result",
    "changed_input",
    "crash",
    "exception",
    "time_out",
    "wrong_dtype",
    "wrong_shape",
)
"""Those of a declared kernel, which are counted once for an input."""
KERNEL_FAMILIES = (
    "example",
    "scaled",
    "positive",
    "offset",
    "large_element",
    "strided",
    "range_ends",
    "equal",
    "zeros",
    "masks",
    "sizes",
    "replay",
)
"""The kinds of input that a declared kernel is tried on."""

# Faults come by whole rows, so an unchanged kernel's count often triples from seed to seed.
_FACTOR = 5
_BY_CHANCE = 3


def is_far_commoner(count: int, total: int, earlier_count: int, earlier_total: int) -> bool:
    """Whether `count` of `total` is beyond what other random inputs would explain.

    It compares odds and not shares, so that a fault which half of the outputs had cannot spread to
    all of them. A small count varies most, so the earlier one is raised by a few.
    """
    earlier_good, good = earlier_total - earlier_count, max(total - count, 0) + 1
    return count * earlier_good > _FACTOR * (earlier_count + _BY_CHANCE) * good
