"""From the arguments of `audit` to its result."""

import gc
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import rich.progress
import torch
from rich.console import Console
from rich.table import Column
from torch import Tensor
from torch.nn import Module

from lastbit._audit import explaining, ops
from lastbit._audit.auditor import Auditor
from lastbit._audit.kernels import Kernels
from lastbit._audit.ledger import Ledger
from lastbit._audit.observer import Observer, tensors_in
from lastbit._audit.tally import Tally
from lastbit._subjects import interpreter
from lastbit._verify import calls, precision
from lastbit._verify.explaining import counted
from lastbit_results.formatting import with_facts


def _arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, Tensor):
        return (inputs,), {}
    if isinstance(inputs, tuple | list):
        return tuple(inputs), {}
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    raise TypeError(
        "inputs must be a tensor, a tuple of the model's arguments or a dict of its keywords; "
        f"this is a {type(inputs).__name__}"
    )


@contextmanager
def _keeping_state(root: Module | None) -> Iterator[None]:
    """Puts back the random state and the buffers.

    One that is not saved with the model, such as a table of sines, stays if the model replaces it,
    since other attributes may describe the new one.
    """
    saved = [
        (module, name, x, x.clone())
        for module in (root.modules() if root else ())
        for name, x in module.named_buffers(recurse=False)
        if ops.is_plain(x)
    ]
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)  # type: ignore[no-untyped-call]
    try:
        with torch.random.fork_rng(devices):
            yield
    finally:
        for module, name, x, before in saved:
            if name not in module._non_persistent_buffers_set:
                module._buffers[name] = x
            if x.shape == before.shape and not calls.have_same_bits(x, before):
                with torch.inference_mode(x.is_inference()), torch.no_grad():
                    x.copy_(before)


@contextmanager
def _progress_bar(root: Module | None, is_shown: bool) -> Iterator[Callable[[Tally, str], None]]:
    """The number of calls is not known beforehand, so the bar counts the innermost modules."""
    left = (
        {name for name, x in root.named_modules() if not any(True for _ in x.children())}
        if root
        else set()
    )
    total = len(left) if len(left) > 1 else None
    columns = (
        rich.progress.TextColumn("Auditing"),
        rich.progress.BarColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("{task.description}", table_column=Column(no_wrap=True)),
    )
    bar = rich.progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, disable=not is_shown
    )
    task = bar.add_task("", total=total)

    def show(tally: Tally, finished: str) -> None:
        done = finished in left
        left.discard(finished)
        bar.update(task, advance=done, description=counted(len(tally.calls), "call"))

    with bar:
        yield show
        bar.update(task, total=1, completed=1)


def _page(verdict: str, sentence: str, facts: explaining.Facts, tally: Tally) -> Any:
    # It loads matplotlib, which only a report needs.
    from lastbit._audit import pages

    return pages.page_of(verdict, sentence, facts, tally)


def _survey(
    references: Mapping[Any, Callable[..., Any]], own: list[Tensor]
) -> tuple[Kernels, Ledger]:
    """A model may use declared kernels and constant tensors from anywhere in the process."""
    live = gc.get_objects()
    tensors = [x for x in live if issubclass(type(x), Tensor) and not torch.nn.parameter.is_lazy(x)]
    with torch._C.DisableTorchFunction():
        return Kernels(references, live), Ledger([*tensors, *own])


def run(
    model: Callable[..., Any],
    inputs: Any,
    references: Mapping[Any, Callable[..., Any]],
    named: precision.Named,
    seconds: float,
    progress: bool,
) -> dict[str, Any]:
    """The fields of an Audit."""
    if not callable(model):
        raise TypeError(f"the model must be callable; this is a {type(model).__name__}")
    if not 0 < seconds < math.inf:
        raise ValueError(f"seconds must be a positive number, not {seconds!r}")
    (args, kwargs), allowed, root = (
        _arguments(inputs),
        precision.parse(named),
        calls.module_of(model),
    )
    parameters: list[Tensor] = list(root.parameters()) if root else []
    state = [*tensors_in((args, kwargs)), *(root.buffers() if root else ())]
    if any(map(torch.nn.parameter.is_lazy, [*parameters, *state])):
        raise ValueError("the model has lazy modules; call it once before the audit")
    kernels, ledger = _survey(references, parameters)

    with (
        torch.inference_mode(False),
        torch.no_grad(),
        _keeping_state(root),
        _progress_bar(root, progress) as show,
        ThreadPoolExecutor(1, initializer=partial(torch.set_grad_enabled, False)) as aside,
        interpreter.as_on_a_gpu(interpreter.Use()),
        warnings.catch_warnings(),
    ):
        # These would be about the audit's own hooks.
        warnings.filterwarnings("ignore", ".*global hooks on modules")
        auditor = Auditor(ledger, allowed, seconds, show)
        output = Observer(model, auditor, kernels, aside).run(args, kwargs, state)
    tally = auditor.tally
    verdict, sentence, facts = explaining.conclude(tally)
    return {
        "verdict": verdict,
        "explanation": with_facts(f"{verdict.upper()}: {sentence}.", facts),
        "calls": tally.calls,
        "modules": tally.modules,
        "worst": tally.worst,
        "worst_arguments": tally.worst_arguments,
        "output": output,
        "_page": partial(_page, verdict, sentence, facts, tally),
    }
