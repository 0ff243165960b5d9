"""What a user's function says about itself."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar, cast

from lastbit._names import choose, dtype_name, with_output
from lastbit._subjects import limits

ATTRIBUTE = "_lastbit_declaration"

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Formula:
    """The arguments of `verify` for a kernel that is no named op."""

    reference: Callable[..., Any]
    inputs: Any
    backward: bool = False
    precision: str | Mapping[str, str] | None = None
    fixed: Any = ()
    seconds: float | None = None


@dataclass(frozen=True)
class Declaration:
    arrays: str | None = None
    dtypes: tuple[str, ...] | None = None
    takes: limits.Limits = field(default_factory=limits.Limits)
    formula: Formula | None = None


def declaration_of(function: object) -> Declaration:
    found = getattr(function, ATTRIBUTE, None)
    return found if isinstance(found, Declaration) else Declaration()


def _dtype_names(dtypes: object) -> tuple[str, ...] | None:
    if dtypes is None:
        return None
    listed = dtypes if isinstance(dtypes, Iterable) and not isinstance(dtypes, str) else [dtypes]
    # Subjects are declared with `float` for float32, as in C.
    return tuple(dict.fromkeys(dtype_name("float" if each is float else each) for each in listed))


def _with_output(
    dtypes: tuple[str, ...] | None, out_dtype: object, formula: Formula | None
) -> tuple[str, ...] | None:
    if out_dtype is None:
        return dtypes
    if formula:
        raise ValueError("out_dtype is for a named op; a reference says its own")
    if dtypes is None:
        raise ValueError("out_dtype needs dtypes=, to say what the inputs are in")
    return tuple(with_output(each, "float" if out_dtype is float else out_dtype) for each in dtypes)


def subject(
    *,
    reference: Callable[..., Any] | None = None,
    inputs: Any = None,
    backward: bool = False,
    precision: str | Mapping[str, str] | None = None,
    fixed: Any = (),
    seconds: float | None = None,
    arrays: Literal["numpy", "torch", "torch:cuda", "jax"] | None = None,
    dtypes: object = None,
    out_dtype: object = None,
    ranks: int | Collection[int] | None = None,
    sizes: Collection[int] | Mapping[str, Collection[int]] | None = None,
    multiples: int | Mapping[str, int] | None = None,
    layouts: str | Collection[str] | None = None,
    devices: str | Collection[str] | None = None,
    values: limits.Interval | Mapping[str, limits.Interval] | None = None,
    dim: int | None = None,
) -> Callable[[_Function], _Function]:
    """Says what a kernel computes, and which inputs it takes. docs/declaring.md has the keywords.

    Without a `reference`, it is a kernel for a named op.
    """
    if arrays is not None:
        choose("kind of arrays", arrays, ("numpy", "torch", "torch:cuda", "jax"))
    takes = limits.parse(
        ranks=ranks,
        sizes=sizes,
        multiples=multiples,
        layouts=layouts,
        devices=devices,
        values=values,
        dim=dim,
    )
    formula = None
    if reference is not None and inputs is not None:
        if dim is not None:
            raise ValueError("dim is for a named op; a reference says its own")
        formula = Formula(reference, inputs, backward, precision, fixed, seconds)
    elif reference is not None or inputs is not None:
        raise ValueError("a declared kernel needs both reference= and inputs=")
    elif backward or precision or seconds or not isinstance(fixed, tuple) or fixed:
        raise ValueError("backward, precision, fixed and seconds need reference= and inputs=")
    elif named := [name for name in (*takes.sizes, *takes.multiples) if name != limits.UNNAMED]:
        raise ValueError(f"a named op has no size {named[0]!r}; limit its rows without a name")
    declaration = Declaration(
        arrays, _with_output(_dtype_names(dtypes), out_dtype, formula), takes, formula
    )

    def declare(function: _Function) -> _Function:
        earlier = declaration_of(function)
        # A wrapper, such as torch.compile's, has a copy of the attributes of what it wraps.
        if earlier.formula and earlier is not declaration_of(
            getattr(function, "__wrapped__", None)
        ):
            raise ValueError(
                "this kernel is declared already, and a second declaration would replace the "
                "first; declare a function that calls it"
            )
        if not hasattr(function, "__dict__"):
            # A builtin takes no attributes.
            function = cast(_Function, partial(function))
        setattr(function, ATTRIBUTE, declaration)
        return function

    return declare
