"""The table of lowerings.

A rule takes an op's arguments as its schema gives them, with a symbol for each tensor. It returns a
symbol for each result, with the right elements in row-major order. The tracer gives that its shape
and rounds it to its dtype. A rule that returns NotImplemented leaves the op to a decomposition.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Rule = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Rule)

RULES: dict[str, Rule] = {}


def lowers(names: str) -> Callable[[_Rule], _Rule]:
    """Each name stands for all overloads of an op, in place too, unless it names one."""

    def add(rule: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return add
