"""A script that shows a failure with PyTorch alone."""

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lastbit._verify import calls, explaining
from lastbit._verify.cases import bytes_of, pack
from lastbit._verify.kernel import Kernel
from lastbit._verify.reference import changed
from lastbit._verify.sources import NoSource, Source
from lastbit._verify.trials import Trial
from lastbit_results.faults import FATAL

_MOST_LISTED = 256
_MODULES = ("base64", "functools", "io", "os", "pickle", "sys", "zlib")
_OWN_NAMES = {"unpacked", "unpickled", "reproduce"}
_UNPACK = """def unpacked(text, dtype):
    return torch.frombuffer(bytearray(zlib.decompress(base64.b64decode(text))), dtype=dtype)"""
_CHECKS = {
    "worst": "assert over.max() <= {limit:g}, f'{{over.max():.3g}} times the noise'",
    "rms": "rms = over[(got != 0) | (over >= 1)].square().mean().sqrt()\n"
    "assert not rms > {limit:.4g}, f'{{rms:.3g}} times the expected noise, as a root mean square'",
    "bias": "bias = (exact.sign() * (got - exact.to(result.dtype)) / noise)[got != 0].mean()\n"
    "assert not bias.abs() > {limit:.4g}, f'a bias of {{bias:.3g}} times the expected noise'",
}


def _tensor(x: Tensor) -> str:
    flat = calls.span(x).cpu()
    if flat.numel() <= _MOST_LISTED and not flat.is_complex():
        listed = (repr(v) if math.isfinite(v) else f"float('{v}')" for v in flat.tolist())
        text = f"torch.tensor([{', '.join(listed)}], dtype={x.dtype})"
    else:
        text = f"unpacked({pack(bytes_of(x))!r}, {x.dtype})"
    text += "" if x.device.type == "cpu" else f".to({x.device.type!r})"
    if x.is_contiguous() and flat.numel() == x.numel():
        return text if x.ndim == 1 else f"{text}.view({tuple(x.shape)})"
    return f"{text}.as_strided({tuple(x.shape)}, {x.stride()}, {x.storage_offset()})"


def _value(value: Any, source: Source) -> str:
    if isinstance(value, list | tuple):
        items = "".join(f"{_value(each, source)}, " for each in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return _tensor(value) if isinstance(value, Tensor) else source.expression(value)


def _call(failure: Trial, kernel: Kernel, source: Source) -> list[str]:
    """The lines that leave each output in `results`, by its name."""
    expected, arguments = failure.expected, failure.given.arguments
    names = list(calls.named_tensors(arguments, kernel.names))
    first = failure.earlier.given.arguments if failure.earlier else arguments
    lines = ["inputs = [", *(f"    {_value(each, source)}," for each in first), "]"]
    lines += [
        "def tensors(tree):",
        "    tree = dict(sorted(tree.items())) if isinstance(tree, dict) else tree",
        "    return [x for x in torch.utils._pytree.tree_leaves(tree) if torch.is_tensor(x)]",
        f"given = dict(zip({names}, tensors(inputs)))",
    ]
    if failure.earlier:
        lines.append("kernel(*inputs)")
        for name, x in calls.named_tensors(arguments, kernel.names).items():
            lines.append(f"given[{name!r}].copy_({_tensor(x)})")
    if failure.kind == "mutation":
        lines.append("before = {name: x.clone() for name, x in given.items()}")
    own = list(calls.parameters_of(kernel.function))
    leaves = {n: f"given[{n!r}].requires_grad_()" for n in expected.leaves if n in names}
    places = {id(x): name for name, x in calls.parameters_of(kernel.function).items()}
    for name, x in kernel.parameters.items() if own else ():
        leaves[name] = f"kernel.get_parameter({places[id(x)]!r})"
    if expected.gradients is not None:
        lines.append(f"leaves = {{{', '.join(f'{n!r}: {x}' for n, x in leaves.items())}}}")
    outputs = [each.name for each in expected.outputs if each.name.startswith("output")]
    lines.append(f"results = dict(zip({outputs}, tensors(kernel(*inputs)), strict=True))")
    if any(changed(name) == each.name for name in names for each in expected.outputs):
        lines.append("results |= {name + ' after the call': x for name, x in given.items()}")
    if expected.gradients and failure.kind not in ("shape", "dtype"):
        terms = (f"(results[{n!r}] * {_tensor(g)}).sum()" for n, g in expected.gradients.items())
        lines.append(f"loss = {' + '.join(terms)}")
        lines.append(
            "found = torch.autograd.grad(loss, [*leaves.values()], materialize_grads=True)"
        )
        lines.append("results |= {'gradient of ' + name: x for name, x in zip(leaves, found)}")
    return lines


def _accuracy_check(failure: Trial) -> list[str]:
    output = failure.worst
    assert output
    assert output.figures.fault
    figures, at = output.figures, np.flatnonzero(~np.isnan(output.ratios))
    exact, noise = (torch.from_numpy(x[at]) for x in (output.exact, output.noise))
    picked = "" if len(at) == len(output.ratios) else f"[{_tensor(torch.from_numpy(at))}]"
    check = _CHECKS[output.figures.fault]
    limits = {"worst": figures.limit, "rms": figures.rms_limit, "bias": figures.bias_limit}
    return [
        f"result = results[{output.name!r}].detach().cpu()",
        f"got = result.double().flatten(){picked}",
        f"exact = {_tensor(exact)}",
        f"noise = {_tensor(noise.nan_to_num(1))}",
        "over = ((got - exact).abs() / noise).nan_to_num(float('inf')).where(got != exact, 0)",
        "at = over.argmax()",
        "print('got', got[at].item(), 'exact', exact[at].item(), 'noise', noise[at].item())",
        *check.format(limit=limits[output.figures.fault]).splitlines(),
    ]


def _check(failure: Trial) -> list[str]:
    if failure.kind == "mutation":
        return [
            "for name, x in given.items():",
            "    torch.testing.assert_close(x, before[name], rtol=0, atol=0, equal_nan=True)",
        ]
    if failure.kind in ("shape", "dtype"):
        field = failure.kind
        return [
            f"assert (got := results[{each.name!r}].{field}) == {getattr(each, field)}, got"
            for each in failure.expected.outputs
            if each.name.startswith("output")
        ]
    return [] if failure.kind in ("exception", *FATAL) else _accuracy_check(failure)


def _bridges() -> str:
    """That file's source, after its docstring."""
    return Path(__file__).with_name("bridges.py").read_text().split('"""', 2)[2].strip()


def write(failure: Trial, kernel: Kernel, name: str, loader: str = "") -> tuple[str, bool]:
    """With whether it has the kernel. If not, it defines reproduce(kernel) for the user to call.

    A `loader` is code that sets kernel_under_test, and takes the place of the kernel's source.
    """
    source = Source(_OWN_NAMES)
    try:
        target = (
            name
            if name.isidentifier() and not (loader or isinstance(kernel.function, torch.nn.Module))
            else "kernel_under_test"
        )
        source.definitions.append(loader) if loader else source.bind(target, kernel.function)
        ending, is_whole = f"reproduce({target})", True
    except NoSource as error:
        source = Source(_OWN_NAMES)
        ending, is_whole = (
            f"sys.exit({f'Call reproduce() with the kernel, since {error}'!r})",
            False,
        )
    bridge = []
    if not kernel.arrays.startswith("torch"):
        source.definitions.append(_bridges())
        bridge = [f"kernel = functools.partial(call_on, {kernel.arrays!r}, kernel)"]
    body = "\n".join([*bridge, *_call(failure, kernel, source), *_check(failure)])
    heading = textwrap.wrap(f"On {failure.given.words}, {name} {explaining.cause(failure)}.", 96)
    imports = dict.fromkeys(f"import {module}" for module in (*_MODULES, "torch")) | source.imports
    # Triton reads this when it is imported.
    switch = ['os.environ["TRITON_INTERPRET"] = "1"'] * kernel.use.is_interpreted
    lines = [*imports][: len(_MODULES)] + switch + [*imports][len(_MODULES) :]
    parts = [
        "\n".join(
            [*(f"# {line}" for line in heading), "from __future__ import annotations", "", *lines]
        ),
        *([_UNPACK] if "unpacked(" in body else []),
        *source.definitions,
        f"def reproduce(kernel):\n{textwrap.indent(body, '    ')}",
        f'if __name__ == "__main__":\n    {ending}\n',
    ]
    return "\n\n\n".join(parts), is_whole
