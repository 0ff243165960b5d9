"""The subcommand `bench`."""

import sys
from collections.abc import Sequence

from lastbit import _core
from lastbit._names import Profile, unique
from lastbit._subjects.names import is_own, untuned_subjects
from lastbit._system import environment
from lastbit._timing import benchmarks, peers
from lastbit.cli import options, tables
from lastbit.cli.terminal import print_json, progress_bar
from lastbit_results import formats
from lastbit_results.schema import COPY, Timing


def _mention_untimed(subjects: Sequence[str], timings: Sequence[Timing]) -> None:
    timed = {each["subject"] for each in timings} - {COPY}
    untimed = [name for name in unique(subjects) if name not in timed and not is_own(name)]
    reason = f"none of these calls is offered by {' or '.join(untimed)}"
    if not timed:
        raise _core.Unavailable(f"nothing was timed: {reason}")
    if untimed:
        print(f"lastbit: {reason}", file=sys.stderr)


def bench(
    ops: options.AnyOps = None,
    subject: options.AllByDefault = None,
    dtype: options.AllByDefault = None,
    profile: options.ProfileOption = Profile.QUICK,
    json: options.Json = False,
) -> None:
    """Time kernels beside a plain copy, and their naive variants or other libraries."""
    subjects = subject or []
    for name in set(subjects) & set(untuned_subjects()):
        advice = "build with -DLASTBIT_TARGETS=all for its true speed"
        print(f"lastbit: this build has not tuned {name}; {advice}", file=sys.stderr)
    has_peers = not all(map(is_own, subjects))
    with progress_bar("Timing") as progress:
        if has_peers:
            timings = peers.measure(peers.plan(profile, ops or (), dtype or ()), subjects, progress)
        else:
            chosen = benchmarks.plan(profile, ops or (), dtype or (), subjects)
            timings = benchmarks.measure(chosen, profile, progress)
    if has_peers:
        _mention_untimed(subjects, timings)
    if json:
        machine = environment.describe()
        print_json({"version": formats.RUN.version, "environment": machine, "timings": timings})
    elif has_peers:
        tables.print_peer_timings(timings)
    else:
        tables.print_timings(timings)
