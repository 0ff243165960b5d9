"""A user's Python function as a subject."""

import gc
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from lastbit import _core
from lastbit._kernels.calls import make_call
from lastbit._kernels.libraries import numpy_dtype
from lastbit._names import SIGNATURES, choose, split_dtypes
from lastbit._subjects import fitting
from lastbit._subjects.adapter import (
    Array,
    ArrayKind,
    Arrays,
    Attributes,
    Placement,
    Program,
    PythonAdapter,
    Recipe,
    describe_error,
    options_of,
    plain_call,
    sources_of,
)
from lastbit._subjects.declaration import Declaration, declaration_of
from lastbit._subjects.intake import NUMPY_SPELLINGS, Intake
from lastbit._subjects.limits import UNNAMED, Limits, narrowed
from lastbit._subjects.loading import import_code, load_function


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:
        return None


def _kind_asked_for(source: str, signature: inspect.Signature | None) -> ArrayKind | None:
    """By the first parameter's annotation, or else by the library that the function is part of."""
    first = next(iter(signature.parameters.values()), None) if signature else None
    annotation = first and first.annotation
    owner = annotation if isinstance(annotation, str) else getattr(annotation, "__module__", "")
    for name in (owner, "" if source.endswith(".py") else source):
        package = name.partition(".")[0]
        if package in ("torch", "Tensor"):
            return "torch"
        if package in ("jax", "jaxlib", "jnp"):
            return "jax"
        if package in ("numpy", "np"):
            return "numpy"
    return None


def _kind_implied(function: Callable[..., Any]) -> ArrayKind | None:
    """One that launches Triton kernels, or that torch.compile made, can hardly want NumPy."""
    inner = inspect.unwrap(function)
    names = getattr(getattr(inner, "__code__", None), "co_names", ())
    used = [getattr(inner, "__globals__", {}).get(name) for name in names]
    if "from_numpy" in names or any(each is np for each in used):
        return None
    if any(type(each).__module__.startswith("triton.runtime") for each in used):
        return "torch" if _has_interpreted_kernels() else "torch:cuda"
    return "torch" if hasattr(function, "_torchdynamo_orig_callable") else None


def _on_device(kind: str, devices: Sequence[str] | None) -> str:
    """The kind of arrays for the first of the devices that is here."""
    if not devices:
        return kind
    if not kind.startswith("torch"):
        if "cpu" not in devices:
            raise ValueError('only PyTorch tensors can be put on a GPU; declare arrays="torch"')
        return kind
    import torch

    is_on_gpu = devices[0] == "cuda" and ("cpu" not in devices or torch.cuda.is_available())
    return "torch:cuda" if is_on_gpu else "torch"


def _has_interpreted_kernels() -> bool:
    """Triton and PyTorch have some of their own, which say nothing about the user's code."""
    interpreter = sys.modules.get("triton.runtime.interpreter")
    return bool(interpreter) and any(
        type(each) is getattr(interpreter, "InterpretedFunction", None)
        and each.fn.__module__.partition(".")[0] not in ("triton", "torch")
        for each in gc.get_objects()
    )


def _is_row_length(make: Callable[..., Any], name: str, dim: int) -> bool:
    """Whether this size of a declared kernel's inputs is the first one's along the dim."""
    parameter = inspect.signature(make).parameters.get(name)
    if parameter is None or type(parameter.default) is not int:
        return False
    made = make(**{name: 2 * parameter.default})
    made, usual = (x[0] if isinstance(x, tuple | list) else x for x in (made, make()))
    return bool(made.shape[dim] == 2 * usual.shape[dim] == 2 * parameter.default)


def _for_named_ops(declared: Declaration, given: Limits) -> Limits:
    """A declared kernel names its sizes, but a named op has only the length of its rows."""
    takes, make = declared.takes, declared.formula and declared.formula.inputs
    limits = narrowed(replace(takes, sizes={}, multiples={}), given)
    for name in dict.fromkeys([*takes.sizes, *takes.multiples]):
        dim = -1 if given.dim is None else given.dim
        if name != UNNAMED and not (callable(make) and _is_row_length(make, name, dim)):
            raise ValueError(
                f"it limits the size {name}, but a named op can limit only the length of its rows"
            )
        sizes = {UNNAMED: takes.sizes[name]} if name in takes.sizes else {}
        multiples = {UNNAMED: takes.multiples[name]} if name in takes.multiples else {}
        limits = narrowed(Limits(sizes=sizes, multiples=multiples), limits)
    return limits


class FunctionAdapter(PythonAdapter):
    takes_programs = True

    def __init__(self, source: str, name: str, given: Limits | None = None) -> None:
        """`given` narrows what the function is declared to take."""
        self._function = load_function(source, name)
        self._source, self._name = source, name
        self._signature = _signature(self._function)
        self._declared = declaration_of(self._function)
        self.dtypes = self._declared.dtypes or ()
        plain: ArrayKind = "torch" if self._declared.formula else "numpy"
        kind = self._declared.arrays or _kind_asked_for(source, self._signature)
        kind = kind or _kind_implied(self._function) or plain
        limits = _for_named_ops(self._declared, given or Limits())
        super().__init__(cast(ArrayKind, _on_device(kind, limits.devices)))
        self._parameters = dict(self._signature.parameters) if self._signature else {}
        self._fills_output = "out" in self._parameters and self.arrays == "numpy"
        self.description = f"a Python function on {self.arrays} arrays"
        self.intake = Intake(limits, list(self._parameters), _has_interpreted_kernels())

    def _split(self, op: str, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """An option goes by its name, or NumPy's, if the function has that; otherwise in order."""
        kinds = {name: parameter.kind for name, parameter in self._parameters.items()}
        takes_any = inspect.Parameter.VAR_KEYWORD in kinds.values()
        named = [name for name, kind in kinds.items() if kind != inspect.Parameter.POSITIONAL_ONLY]
        positional, keywords = [], {}
        omitted = self.intake.omitted_options(op)
        for option, value in arguments.items():
            if option in omitted:
                continue
            if spellings := [
                each for each in (option, NUMPY_SPELLINGS.get(option)) if each in named
            ]:
                keywords[spellings[0]] = value
            elif takes_any:
                keywords[option] = value
            else:
                positional.append(value)
        return positional, keywords

    def bound(
        self, op: str, arrays: Arrays, attributes: Attributes, out: Array
    ) -> Callable[[], Any]:
        inputs = [arrays[name] for name in SIGNATURES[op].inputs]
        arguments = options_of(op, arrays, attributes)
        if arguments.get("dim") == ():
            # Libraries disagree on what no dims mean.
            arguments["dim"] = tuple(range(inputs[0].ndim))
        positional, keywords = self._split(op, arguments)
        call = partial(self._function, *inputs, *positional, **keywords)
        if not self._fills_output:
            return call
        return lambda: out if (result := call(out=out)) is None else result

    def results(self, program: Program, inputs: Arrays, outputs: Sequence[Array]) -> Sequence[Any]:
        """Of any program but a named op, it is given the inputs in order, and nothing else."""
        if program["name"] in SIGNATURES:
            return super().results(program, inputs, outputs)
        returned = self._function(*inputs.values())
        return returned if isinstance(returned, tuple | list) else [returned]

    def _require_arguments(self, op: str) -> None:
        wanted = SIGNATURES[op]
        positional, keywords = self._split(op, sources_of(op, *plain_call(op, "float32")[:2]))
        output = {"out": None} if self._fills_output else {}
        try:
            if self._signature:
                self._signature.bind(*wanted.inputs, *positional, **keywords, **output)
        except TypeError:
            omitted = self.intake.omitted_options(op)
            arguments = [name for name in (*wanted.inputs, *wanted.options) if name not in omitted]
            may_fix_dim = "dim" in wanted.options and self.intake.limits.dim is None
            hint = "; if it always works along one dim, declare dim=, or give check --dim"
            raise ValueError(
                f"{op} needs a function of ({', '.join(arguments)}), but this takes "
                f"{self._signature}{hint if may_fix_dim else ''}"
            ) from None
        names = [each for name in wanted.inputs for each in self.intake.names_of_input(op, name)]
        for name in self.intake.limits.values.keys() - {UNNAMED}:
            choose("input, in its limits on values:", name, names)

    def _probe(self, op: str, dtype: str) -> None:
        """Makes a plain call, if there is one within the limits."""
        arrays, attributes, _ = plain_call(op, dtype)
        if not self.intake.is_limited:
            self.try_plain_call(op, dtype)
            return
        wide = {n: x if x.dtype.kind in "ic" else x.astype(np.float64) for n, x in arrays.items()}
        own, returned = map(numpy_dtype, split_dtypes(dtype))
        for call in fitting.fit(
            op, own.name, fitting.Call(wide, dict(attributes)), self.intake, [0]
        ):
            given = {n: x.astype(arrays[n].dtype, order="C") for n, x in call.arrays.items()}
            if not self.intake.objection(op, given, call.attributes):
                inputs = [given[name] for name in SIGNATURES[op].inputs]
                options = {**call.attributes, "lengths": given.get("lengths")}
                taken = {k: v for k, v in options.items() if k in SIGNATURES[op].options}
                out = np.empty(_core.graded_shape(make_call(op, inputs, **taken)), returned)
                self.bound(op, self.converted(given), call.attributes, out)()

    def refusal(self, op: str, dtype: str) -> str | None:
        self._require_arguments(op)
        if self._declared.dtypes is not None:
            return None if dtype in self._declared.dtypes else "it is declared for other dtypes"
        # Only this one plain call may refuse. Anything else that it raises shows in the real calls.
        try:
            self._probe(op, dtype)
        except BaseException as error:
            return describe_error(error) if isinstance(error, NotImplementedError) else None
        return None

    def recipe(self, program: Program, places: list[Placement]) -> Recipe:
        first = self._name.partition(".")[0]
        setup = import_code(self._source, first)
        function, op, nodes = (
            f"kernel{self._name.removeprefix(first)}",
            program["name"],
            program["nodes"],
        )
        if op not in SIGNATURES:
            names = [place["name"] for place in places]
            outputs, inputs = ", ".join(names[-len(nodes) :]), ", ".join(names[: -len(nodes)])
            return Recipe(setup, f"{outputs} = {function}({inputs})", self.arrays)
        sources = sources_of(op, nodes[0]["arguments"], nodes[0]["attributes"])
        if sources.get("dim") == "()":
            sources["dim"] = "tuple(range(input.ndim))"
        positional, keywords = self._split(op, sources)
        arguments = [*SIGNATURES[op].inputs, *positional]
        arguments += [f"{name}={value}" for name, value in keywords.items()]
        arguments += ["out=output"] * self._fills_output
        call = f"{function}({', '.join(arguments)})"
        if self._fills_output:
            statement = f"result = {call}\noutput = output if result is None else result"
            return Recipe(setup, statement, fills_output=True)
        return Recipe(setup, f"output = {call}", self.arrays)
