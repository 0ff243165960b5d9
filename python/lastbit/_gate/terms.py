"""Where a kernel's later declaration promises less than an earlier one.

A change that narrows a declaration would otherwise leave the next change unchecked, if not itself.
"""

from collections.abc import Collection, Iterator
from typing import Any

from lastbit._declared.finding import Terms
from lastbit._subjects.limits import LAYOUTS, UNNAMED, Limits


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
