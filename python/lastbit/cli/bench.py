"""The subcommand `bench`."""

from lastbit._subjects.names import is_own
from lastbit._suite import Profile, benchmarks, environment, peers
from lastbit.cli import options, tables
from lastbit.cli.terminal import print_json, progress_bar
from lastbit_reports import store


def bench(
    ops: options.AnyOps = None,
    subject: options.AllByDefault = None,
    dtype: options.AllByDefault = None,
    profile: options.ProfileOption = Profile.QUICK,
    json: options.Json = False,
) -> None:
    """Time kernels beside a plain copy, and their naive variants or other libraries."""
    subjects = subject or []
    has_peers = not all(map(is_own, subjects))
    with progress_bar("Timing") as progress:
        if has_peers:
            timings = peers.measure(peers.plan(profile, ops or (), dtype or ()), subjects, progress)
        else:
            chosen = benchmarks.plan(profile, ops or (), dtype or (), subjects)
            timings = benchmarks.measure(chosen, profile, progress)
    if json:
        machine = environment.describe()
        print_json({"version": store.VERSION, "environment": machine, "timings": timings})
    elif has_peers:
        tables.print_peer_timings(timings)
    else:
        tables.print_timings(timings)
