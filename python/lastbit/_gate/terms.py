"""What a kernel's declaration promises, and where a later one promises less.

A change that narrows a declaration would otherwise leave the next change unchecked, if not itself.
"""

import importlib
import inspect
import multiprocessing
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lastbit import _core
from lastbit._subjects.limits import LAYOUTS, UNNAMED, Limits
from lastbit._system.processes import become_dependent

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Terms:
    takes: Limits = field(default_factory=Limits)
    roundoffs: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The unit roundoff and the least number that `precision` allows for each kind of step."""
    backward: bool = False
    fixed: int = 0
    """How many inputs are."""
    varied_sizes: int = 0


def _of_kernel(subject: str) -> Terms:
    from lastbit._declared import kernels
    from lastbit._verify import precision

    declared = kernels.load(subject).declared
    formula = declared.formula
    assert formula
    allowed = vars(precision.parse(formula.precision))
    sizes = inspect.signature(formula.inputs).parameters if callable(formula.inputs) else {}
    return Terms(
        declared.takes,
        {kind: (form.unit, form.least) for kind, form in allowed.items() if form},
        formula.backward,
        len(formula.fixed) if isinstance(formula.fixed, list | tuple | set) else 1,
        sum(type(each.default) is int for each in sizes.values()),
    )


def _of_file(file: str, names: Sequence[str]) -> dict[str, Terms]:
    return {name: _of_kernel(f"{file}:{name}") for name in names}


def _in_a_child(method: str, function: Callable[..., _Result], *arguments: object) -> _Result:
    context = multiprocessing.get_context(method)
    with ProcessPoolExecutor(1, context, become_dependent, (os.getpid(),)) as executor:
        return executor.submit(function, *arguments).result()


def _of_files(files: Sequence[str], names: Sequence[str]) -> list[dict[str, Terms]]:
    # What the files print must not mix with the results.
    os.dup2(2, 1)
    # One process cannot hold two revisions, but their forks can share PyTorch.
    importlib.import_module("torch")
    return [_in_a_child("fork", _of_file, file, names) for file in files]


def read(files: Sequence[str], names: Sequence[str]) -> list[dict[str, Terms]]:
    """Of the declared kernels that are known to load from each file."""
    try:
        return _in_a_child("spawn", _of_files, files, names) if names else [{} for _ in files]
    except Exception as error:
        raise _core.Unavailable(f"cannot read the declarations of {files[-1]}: {error}") from None


def _loses(before: Collection[Any] | None, after: Collection[Any] | None) -> bool:
    """None stands for everything."""
    if after is None or before is None:
        return after is not None
    return any(each not in after for each in before)


def _loses_sizes(before: Limits, after: Limits, name: str) -> bool:
    multiple = before.multiples.get(name, 1)
    if name not in before.sizes:
        return name in after.sizes or multiple % after.multiples.get(name, 1) != 0
    listed = before.sizes[name]
    # The steps of a range repeat, so its two ends tell all.
    tried = [*listed[:4096], *listed[-4096:]] if isinstance(listed, range) else listed
    return any(before.allows_size(name, n) and not after.allows_size(name, n) for n in tried)


def _loses_values(before: Limits, after: Limits, name: str) -> bool:
    old, new = (each.values.get(name, each.values.get(UNNAMED)) for each in (before, after))
    return new is not None and (old is None or new[0] > old[0] or new[1] < old[1])


def _narrowed_limits(before: Limits, after: Limits) -> Iterator[str]:
    sizes = {*after.sizes, *after.multiples}
    found = {
        "ranks": _loses(before.ranks, after.ranks),
        "sizes": any(_loses_sizes(before, after, name) for name in sizes),
        "layouts": _loses(before.layouts or LAYOUTS, after.layouts),
        "devices": _loses(before.devices or ["cpu"], after.devices),
        "values": any(_loses_values(before, after, n) for n in {*before.values, *after.values}),
        "dims": after.dim not in (None, before.dim),
    }
    return (f"it takes fewer {what}" for what, is_narrowed in found.items() if is_narrowed)


def narrowings(before: Terms, after: Terms) -> list[str]:
    def is_looser(kind: str) -> bool:
        old, new = before.roundoffs.get(kind, (0, 0)), after.roundoffs[kind]
        return new[0] > old[0] or new[1] > old[1]

    found = {
        "its precision is looser": any(map(is_looser, after.roundoffs)),
        "its gradients are no longer judged": before.backward and not after.backward,
        "more of its inputs are fixed": after.fixed > before.fixed,
        "fewer of its sizes are varied": after.varied_sizes < before.varied_sizes,
    }
    return [
        *_narrowed_limits(before.takes, after.takes),
        *(w for w, is_so in found.items() if is_so),
    ]
