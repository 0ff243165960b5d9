"""The subcommand `bench`."""

from lastbit._suite import Profile, benchmarks, environment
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
    """Time kernels beside their naive variants and a plain copy."""
    chosen = benchmarks.plan(profile, ops or (), dtype or (), subject or ())
    with progress_bar("Timing") as progress:
        timings = benchmarks.measure(chosen, profile, progress)
    if json:
        machine = environment.describe()
        print_json({"version": store.VERSION, "environment": machine, "timings": timings})
    else:
        tables.print_timings(timings)
