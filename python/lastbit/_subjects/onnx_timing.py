"""ONNX Runtime as a subject whose timed call does nothing but run a session."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lastbit._subjects import onnx_ops
from lastbit._subjects.adapter import Array, Arrays, Attributes
from lastbit._subjects.libraries import LIBRARIES, LibraryAdapter


class OnnxAdapter(LibraryAdapter):
    def __init__(self) -> None:
        super().__init__(LIBRARIES["onnxruntime"])
        self._threads = 1

    def set_threads(self, count: int) -> None:
        self._threads = count

    def _session(self, model: bytes) -> Any:
        # The library's setup imported it, after it had switched the telemetry off.
        runtime = self._names["onnxruntime"]
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 4
        # Its idle threads would otherwise spin on through the next subject's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return runtime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def _prepare(
        self,
        out: Array | None,
        op: str,
        *inputs: Array,
        opset: int = onnx_ops.OPSET,
        **attributes: object,
    ) -> Callable[[], object]:
        """Takes the arguments of `run` in an op's expression, and returns the call unmade."""
        dtypes = [x.dtype for x in inputs]
        session = self._session(self._names["model"](op, opset, dtypes, attributes))
        feed = {f"x{i}": x for i, x in enumerate(inputs)}
        if out is None:
            return partial(session.run, ["y"], feed)
        binding = session.io_binding()
        for name, x in feed.items():
            binding.bind_input(name, "cpu", 0, x.dtype.type, x.shape, x.ctypes.data)
        binding.bind_output("y", "cpu", 0, out.dtype.type, out.shape, out.ctypes.data)
        # A binding has only the addresses, and would not keep the arrays alive.
        binding.arrays = (inputs, out)
        return partial(session.run_with_iobinding, binding)

    def repeatable(
        self, op: str, arrays: Arrays, attributes: Attributes, out: Array, may_fill: bool
    ) -> Callable[[], object]:
        """Every workload has dense arrays and a `beta` of 1, and so is one run of one node."""
        scope = {**self._names, **arrays}
        scope["run"] = partial(self._prepare, out if may_fill else None)
        exec(onnx_ops.HELPERS.get(op, ""), scope)
        call: Callable[[], object] = eval(self._expression(op, arrays, attributes), scope)
        return call
