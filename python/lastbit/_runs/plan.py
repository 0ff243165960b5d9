"""Settles, before any work, everything that a run's shards depend on."""

import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from lastbit import _core
from lastbit._checks import cases
from lastbit._declared.names import is_declared
from lastbit._grading.budgets import BudgetFile, Policy
from lastbit._names import KERNELS, SIGNATURES, Profile, dtypes_of, unique
from lastbit._runs import identity, kernels
from lastbit._subjects import offers
from lastbit._subjects.names import (
    is_built_in,
    is_naive,
    is_own,
    own_subjects,
    subjects_of,
)
from lastbit._system import environment
from lastbit._system.workers import Workers
from lastbit_results import formats, history, store


@dataclass(frozen=True)
class Request:
    """What the user asked for. An empty list stands for the default."""

    profile: Profile
    ops: list[str]
    dtypes: list[str]
    families: list[str]
    subjects: list[str]
    beside: list[str]
    ulps: float | None
    budget: BudgetFile | None
    points: int
    timeout: float
    seed: int | None

    @property
    def is_survey(self) -> bool:
        """A first look at all of lastbit's kernels, which takes a sample of the quick profile.

        Whoever names what to check, or what to hold it to, gets every case.
        """
        named = self.ops or self.dtypes or self.families or self.subjects
        return self.profile == Profile.QUICK and not (named or self.budget or self.ulps is not None)


@dataclass(frozen=True)
class Entry:
    op: str
    dtype: str
    held: list[str]
    baselines: list[str]


@dataclass(frozen=True)
class Setup:
    """The same in every process that works on one run."""

    request: Request
    entries: list[Entry]
    identity: dict[str, str]
    commit: str
    offered: offers.Offers
    kernels: list[kernels.Entry]

    @property
    def descriptions(self) -> dict[str, str]:
        """Of the subjects that are not lastbit's own."""
        declared = {each.subject: identity.DECLARED for each in self.kernels}
        return self.offered.descriptions | declared


@dataclass(frozen=True)
class Plan:
    setup: Setup
    seed: int
    replays: list[cases.Call]
    """The calls of the cases that earlier runs saved."""
    kernel_replays: kernels.Replays
    share: tuple[int, int] | None
    """Which of how many parts this process does, counting from 1."""
    machine: str
    started: str
    name: str
    environment: dict[str, str]

    @cached_property
    def policy(self) -> Policy:
        request = self.setup.request
        baselines = frozenset(name for entry in self.setup.entries for name in entry.baselines)
        inputs = f"--profile {request.profile} --seed {self.seed}"
        return Policy(request.ulps, request.budget, inputs, baselines)


def _ops(request: Request) -> list[str]:
    if request.ops:
        return request.ops
    for subject in request.subjects + request.beside:
        if ":" in subject and not is_built_in(subject):
            raise ValueError(f"name the op that {subject} computes, as in `lastbit run OP ...`")
    return unique([*KERNELS, *SIGNATURES])


def _baselines(request: Request, ops: Sequence[str], workers: Workers) -> offers.Offers:
    is_narrowed = request.profile == Profile.QUICK and not request.dtypes
    dtypes = ("float32", "complex64") if is_narrowed else request.dtypes
    return offers.find(ops, dtypes, request.beside, request.timeout, workers)


def _of_ops(request: Request, workers: Workers) -> tuple[list[Entry], offers.Offers, bool]:
    """By default lastbit's kernels count, beside their naive variants.

    The last says whether any subject that counts is somebody else's.
    """
    ops = _ops(request)
    if request.dtypes and not request.ops:
        ops = [op for op in ops if any(map(SIGNATURES[op].accepts, request.dtypes))]
    named = offers.find(
        ops, request.dtypes, request.subjects, request.timeout, workers, names_ops=bool(request.ops)
    )
    others = _baselines(request, ops, workers)
    entries = []
    pairs = [(op, dtype) for op in ops for dtype in dtypes_of(op, request.dtypes)]
    # A subject may declare others, in which lastbit has no kernels.
    for op, dtype in dict.fromkeys([*pairs, *named.subjects]):
        own = [] if request.subjects or dtype not in _core.dtypes() else list(own_subjects(op))
        held = [name for name in own if not is_naive(name)] + named.subjects.get((op, dtype), [])
        baselines = unique([*filter(is_naive, own), *others.subjects.get((op, dtype), [])])
        if held or baselines:
            entries.append(Entry(op, dtype, held, [s for s in baselines if s not in held]))
    if not any(entry.held for entry in entries):
        offers.find(
            ops, request.dtypes, request.subjects or ["lastbit"], request.timeout, workers
        ).require_some()

    offered = offers.Offers(
        {},
        {**others.descriptions, **named.descriptions},
        # Which ops lastbit has no kernel for is no news.
        [each for each in named.not_offered + others.not_offered if not is_own(each["subject"])],
        named.unmet,
    )
    is_theirs = not all(is_own(name) for op in ops for name in subjects_of(op, request.subjects))
    return entries, offered, is_theirs


def set_up(request: Request, commit: str | None, workers: Workers) -> Setup:
    files = [name for name in request.subjects if is_declared(name, request.ops)]
    others = [name for name in request.subjects if name not in files]
    entries, offered, is_theirs = list[Entry](), offers.Offers(), True
    if others or not files:
        entries, offered, is_theirs = _of_ops(replace(request, subjects=others), workers)
    elif request.ops:
        raise ValueError(
            f"{files[0]} stands for its declared kernels, which need no op; leave out "
            f"{request.ops[0]}, or name a function for it, as in {files[0]}:NAME"
        )
    elif request.families or request.beside or request.ulps is not None:
        raise ValueError("--family, --beside and --ulps are for named ops, not declared kernels")
    declared = kernels.entries(files, request.dtypes)
    commit = commit or environment.commit(is_theirs or bool(files))
    setup = Setup(request, entries, {}, commit, offered, declared)
    return replace(setup, identity=identity.of(setup.descriptions))


def _earlier_calls(folder: Path, entries: Sequence[Entry]) -> list[cases.Call]:
    """Each once. They are run on this run's subjects, never on the one that a file names."""
    prefixes = tuple(f"{entry.op}-{entry.dtype}-" for entry in entries if entry.held)
    complete = (run for run in history.run_folders(folder) if (run / store.LAST_FILE).exists())
    calls, seen = {}, set()
    for path in (path for run in complete for path in sorted(run.glob("cases/*.json"))):
        if path.name in seen or not path.name.startswith(prefixes):
            continue
        try:
            call = cases.encode(cases.load(path).call)
        except formats.NewerFormat:
            raise
        except (ValueError, OSError) as error:
            print(f"lastbit: a case cannot be replayed: {error}", file=sys.stderr)
        else:
            seen.add(path.name)
            calls[cases.digest(call)] = call
    return [calls[digest] for digest in sorted(calls)]


def make(setup: Setup, share: tuple[int, int] | None, machine: str, earlier: Path | None) -> Plan:
    request, started = setup.request, datetime.now(UTC)
    default_seed = secrets.randbits(64) if request.profile == Profile.NIGHTLY else 0
    return Plan(
        setup,
        default_seed if request.seed is None else request.seed,
        _earlier_calls(earlier, setup.entries) if earlier else [],
        kernels.earlier_cases(earlier, setup.kernels) if earlier else {},
        share,
        machine,
        started.isoformat(timespec="milliseconds"),
        f"{started:%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}",
        environment.describe(),
    )
