"""A user's Python function as a subject."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from lastbit._names import SIGNATURES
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
from lastbit._subjects.declaration import declaration_of
from lastbit._subjects.loading import load_function

_NUMPY_SPELLINGS = {"dim": "axis", "keepdim": "keepdims", "correction": "ddof"}


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:
        return None


def _kind_asked_for(source: str, signature: inspect.Signature | None) -> ArrayKind:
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
    return "numpy"


class FunctionAdapter(PythonAdapter):
    takes_programs = True

    def __init__(self, source: str, name: str) -> None:
        self._function = load_function(source, name)
        self._source, self._name = source, name
        self._signature = _signature(self._function)
        self._declared = declaration_of(self._function)
        kind = self._declared.arrays or _kind_asked_for(source, self._signature)
        super().__init__(cast(ArrayKind, kind))
        self._parameters = dict(self._signature.parameters) if self._signature else {}
        self._fills_output = "out" in self._parameters and self.arrays == "numpy"
        self.description = f"a Python function on {self.arrays} arrays"

    def _split(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """An option goes by its name, or NumPy's, if the function has that; otherwise in order."""
        kinds = {name: parameter.kind for name, parameter in self._parameters.items()}
        takes_any = inspect.Parameter.VAR_KEYWORD in kinds.values()
        named = [name for name, kind in kinds.items() if kind != inspect.Parameter.POSITIONAL_ONLY]
        positional, keywords = [], {}
        for option, value in arguments.items():
            if spellings := [
                each for each in (option, _NUMPY_SPELLINGS.get(option)) if each in named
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
        positional, keywords = self._split(arguments)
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
        positional, keywords = self._split(sources_of(op, *plain_call(op, "float32")[:2]))
        output = {"out": None} if self._fills_output else {}
        try:
            if self._signature:
                self._signature.bind(*wanted.inputs, *positional, **keywords, **output)
        except TypeError:
            arguments = ", ".join([*wanted.inputs, *wanted.options])
            raise ValueError(
                f"{op} needs a function of ({arguments}), but this takes {self._signature}"
            ) from None

    def refusal(self, op: str, dtype: str) -> str | None:
        self._require_arguments(op)
        if self._declared.dtypes is not None:
            return None if dtype in self._declared.dtypes else "it is declared for other dtypes"
        # Only this one plain call may refuse. Anything else that it raises shows in the real calls.
        try:
            self.try_plain_call(op, dtype)
        except BaseException as error:
            return describe_error(error) if isinstance(error, NotImplementedError) else None
        return None

    def recipe(self, program: Program, places: list[Placement]) -> Recipe:
        first = self._name.partition(".")[0]
        setup = f"from {self._source} import {first} as kernel"
        if self._source.endswith(".py"):
            path = Path(self._source).absolute()
            setup = (
                f"import runpy\nimport sys\nsys.path.append({str(path.parent)!r})\n"
                f"kernel = runpy.run_path({str(path)!r})[{first!r}]"
            )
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
        positional, keywords = self._split(sources)
        arguments = [*SIGNATURES[op].inputs, *positional]
        arguments += [f"{name}={value}" for name, value in keywords.items()]
        arguments += ["out=output"] * self._fills_output
        call = f"{function}({', '.join(arguments)})"
        if self._fills_output:
            statement = f"result = {call}\noutput = output if result is None else result"
            return Recipe(setup, statement, fills_output=True)
        return Recipe(setup, f"output = {call}", self.arrays)
