"""Checks that the parts of a `--shard` run make one whole."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lastbit import _core
from lastbit._runs import code, folders, identity
from lastbit._runs.journal import code_in, piece_in, pieces_in, plan_in
from lastbit._runs.plan import Plan
from lastbit_results import store

ENDED = "ended"
"""In a part's journal once it has done all that it will."""


def _read(folder: Path) -> tuple[tuple[int, int], Plan]:
    plan = plan_in(folder) if folder.is_dir() else None
    if plan is None or plan.share is None:
        raise ValueError(f"{folder} is not the folder of a `lastbit run --shard`")
    if not (folder / store.JOURNAL / f"{ENDED}.json").exists():
        raise _core.Unavailable(f"the part in {folder} is unfinished; run it again to resume it")
    loaded = code_in(folder)
    if loaded is None or not all(piece_in(folder, each.stem, dict) for each in pieces_in(folder)):
        raise _core.Unavailable(f"the part in {folder} is damaged; run it again to mend it")
    if name := code.first_different(loaded):
        raise ValueError(f"the part in {folder} is from a different build: {name} has changed")
    return plan.share, plan


def whole(parts: Sequence[Path]) -> Plan:
    """The first part's plan, which has the machine of the timings."""
    found = sorted(((*_read(folder), folder) for folder in parts), key=lambda each: each[0])
    (_, count), first, first_folder = found[0]
    for share, plan, folder in found:
        why = folders.difference(plan, (first.setup, (share[0], count), plan.machine))
        if (plan.replays, plan.kernel_replays) != (first.replays, first.kernel_replays):
            why = why or "its history had other cases to replay"
        if why:
            raise ValueError(f"{folder} is no part of the same run as {first_folder}: {why}")
    numbers = [share[0] for share, _, _ in found]
    if twice := [number for number in numbers if numbers.count(number) > 1]:
        raise ValueError(f"part {twice[0]}/{count} is given twice")
    if missing := sorted(set(range(1, count + 1)) - set(numbers)):
        raise _core.Unavailable(f"part {missing[0]}/{count} is missing, so there is no verdict")

    # The merge shrinks what the parts found, so it calls the subjects too.
    setup = first.setup
    here = identity.here(setup.descriptions, setup.request.timeout)
    if why := identity.differences(here, setup.identity):
        raise ValueError(f"the parts are from a different build: {why}")
    return replace(first, share=None)
