"""What a user's function says about itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from lastbit._names import choose, dtype_name

ATTRIBUTE = "_lastbit_declaration"

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    arrays: str | None = None
    dtypes: tuple[str, ...] | None = None


def subject(
    *,
    arrays: Literal["numpy", "torch", "torch:cuda", "jax"] | None = None,
    dtypes: object = None,
) -> Callable[[_Function], _Function]:
    """Says which kind of arrays a function takes, and the dtype or dtypes to grade it in."""
    if arrays is not None:
        choose("kind of arrays", arrays, ("numpy", "torch", "torch:cuda", "jax"))
    names = None
    if dtypes is not None:
        listed = (
            dtypes if isinstance(dtypes, Iterable) and not isinstance(dtypes, str) else [dtypes]
        )
        # Subjects are declared with `float` for float32, as in C.
        names = tuple(dtype_name("float" if each is float else each) for each in listed)

    def declare(function: _Function) -> _Function:
        setattr(function, ATTRIBUTE, Declaration(arrays, names))
        return function

    return declare
