"""What a run consists of. docs/results.md describes each field.

A field that is not required may be absent from a stored run.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, NotRequired

from pydantic import AfterValidator, Field, FiniteFloat, PositiveInt
from typing_extensions import TypedDict

COPY = "copy"
"""The subject that marks the bandwidth ceiling."""
REFERENCE = "reference"
"""A declared kernel is timed beside the subject that has this and a colon before its own."""
INFINITE = 1e300
"""Stands for an infinite error, which JSON lacks."""

Verdict = Literal["passed", "failed", "undecided"]
Magnitude = Annotated[FiniteFloat, Field(ge=0)]


class Budget(TypedDict):
    ulps: Magnitude
    scale_factor: Magnitude
    allows_conventions: bool
    noise: NotRequired[Magnitude]


class Witness(TypedDict):
    family: str
    case_index: int
    call: str
    index: list[int]
    part: str
    inputs: dict[str, list[str]]
    row_length: int
    row_start: int
    got: str
    rounded: str
    exact: str
    ulps: Magnitude
    budget_share: Magnitude
    message: str
    case: NotRequired[str]
    output: NotRequired[str]
    dtypes: NotRequired[dict[str, str]]
    noise: NotRequired[Magnitude]
    over_noise: NotRequired[Magnitude]
    rms_over_noise: NotRequired[Magnitude]


class Example(TypedDict):
    label: str
    input: str
    expected: str
    got: str
    fault: str


class Chart(TypedDict):
    title: str
    x_label: str
    y_label: str
    columns: PositiveInt
    rows: PositiveInt
    extent: list[FiniteFloat]
    labels: list[str]
    ulps: list[Magnitude]
    remarks: list[tuple[int, str]]
    expected: list[str]
    got: list[str]


def _whole(chart: Chart) -> Chart:
    cells = chart["columns"] * chart["rows"]
    is_map = len(chart["extent"]) == 4
    is_table = len(chart["labels"]) ** 2 == len(chart["expected"]) == len(chart["got"]) == cells
    if len(chart["ulps"]) != cells or is_map == is_table:
        raise ValueError("its lists do not fit its grid")
    return chart


def _with_zone(time: str) -> str:
    if datetime.fromisoformat(time).tzinfo is None:
        raise ValueError("it has no time zone")
    return time


class Figures(TypedDict):
    verdict: Verdict
    calls: int
    outputs: int
    measured: int
    correctly_rounded: int
    max_ulp: Magnitude
    mean_ulp: Magnitude
    p99_ulp: Magnitude
    max_budget_share: Magnitude
    ulps_needed: Magnitude
    faults: dict[str, int]
    known: dict[str, int]
    conventions: dict[str, int]
    mean_needed: NotRequired[Magnitude]
    p99_needed: NotRequired[Magnitude]
    unchecked: NotRequired[list[str]]
    max_over_noise: NotRequired[Magnitude]
    rms_over_noise: NotRequired[Magnitude]


class Summary(Figures):
    budget: Budget | None
    screened: int
    ulp_sum: Magnitude
    max_distance: Magnitude
    max_relative: Magnitude
    histogram: list[tuple[Magnitude, int]]
    by_input: list[tuple[FiniteFloat, Magnitude]]
    witnesses: dict[str, Witness]
    examples: list[Example]
    charts: list[Annotated[Chart, AfterValidator(_whole)]]
    lost_calls: NotRequired[int]
    omissions: NotRequired[list[str]]
    nonzero: NotRequired[int]
    told_from_zero: NotRequired[int]
    noise_squares: NotRequired[Magnitude]
    noisy: NotRequired[int]
    needed_sum: NotRequired[Magnitude]
    needed_histogram: NotRequired[list[tuple[Magnitude, int]]]


class Finding(TypedDict):
    kind: str
    count: int
    families: list[str]
    elements: int
    recurs: bool
    witness: Witness
    explanation: str
    case: str
    snippet: str


class AccuracyResult(TypedDict):
    op: str
    dtype: str
    subject: str
    is_baseline: bool
    is_external: bool
    total: Summary
    common: NotRequired[Summary]
    families: dict[str, Figures]
    findings: list[Finding]
    limits: NotRequired[str]


class NotOffered(TypedDict):
    op: str
    dtype: str
    subject: str
    reason: str


class OpInfo(TypedDict):
    description: str
    axis: str
    families: dict[str, str]
    subjects: dict[str, str]


class KernelInput(TypedDict):
    words: str
    family: str
    state: Literal["passed", "failed", "known", "remark", "unjudged"]
    fault: str | None
    cause: str
    worst: Magnitude
    rms: Magnitude
    bias: FiniteFloat
    judged: int
    outputs: int


def _rectangular(rows: list[list[float | None]]) -> list[list[float | None]]:
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        raise ValueError("its rows are empty, or differ in length")
    return rows


class HeatMap(TypedDict):
    output: str
    input: str
    shape: list[PositiveInt]
    cells: Annotated[list[list[Magnitude | None]], AfterValidator(_rectangular)]


class KernelResult(TypedDict):
    """Of `verify`, on one kernel in one dtype. Errors are in units of noise."""

    name: str
    dtype: str
    subject: str
    verdict: Verdict
    sentence: str
    facts: list[tuple[str, str]]
    fault: str | None
    is_complete: bool
    is_interpreted: bool
    limit: Annotated[FiniteFloat, Field(gt=0)]
    worst: Magnitude | None
    rms: Magnitude | None
    judged: int
    inputs: list[KernelInput]
    histogram: list[tuple[Annotated[FiniteFloat, Field(gt=0)], int]]
    maps: list[HeatMap]
    case: str | None


class Accuracy(TypedDict):
    ops: dict[str, OpInfo]
    results: list[AccuracyResult]
    conventions: dict[str, str]
    not_offered: list[NotOffered]
    unavailable: dict[str, str]
    kernels: NotRequired[list[KernelResult]]


class Timing(TypedDict):
    op: str
    workload: str
    dtype: str
    size: str
    threads: PositiveInt
    subject: str
    elements: PositiveInt
    bytes: PositiveInt
    samples_ns: Annotated[list[Annotated[FiniteFloat, Field(gt=0)]], Field(min_length=1)]


class Timings(TypedDict):
    timings: list[Timing]


class CudaKernel(TypedDict):
    label: Literal["device-verified", "host-emulated", "compiled", "unverified"]
    evidence: list[str]


class CudaStatus(TypedDict):
    not_run_because: str | None
    source_hash: str
    kernels: dict[str, CudaKernel]


class RunInfo(TypedDict):
    profile: str
    is_survey: NotRequired[bool]
    seed: str
    started: Annotated[str, AfterValidator(_with_zone)]
    commit: str
    machine: str
    work: dict[str, tuple[int, int]]
    environment: dict[str, str]
    cuda: CudaStatus


@dataclass(frozen=True)
class Run:
    info: RunInfo
    accuracy: Accuracy
    timings: list[Timing]

    @property
    def held(self) -> list[AccuracyResult]:
        """The results that decide the run's verdict."""
        return [result for result in self.accuracy["results"] if not result["is_baseline"]]

    @property
    def kernels(self) -> list[KernelResult]:
        """The results of declared kernels, which all count too."""
        return self.accuracy.get("kernels", [])
