from contextlib import closing

from lastbit._subjects.stopwatch import Benchmark
from lastbit._timing.paired import PairedTimer


def test_pytorch_is_timed_on_a_loss_with_a_reduction():
    benchmark = Benchmark("soft_margin_loss", "reduction_mean", "float32", "cache", 4096)
    with closing(PairedTimer(1, 1e-4, 120)) as timer:
        samples = timer.measure(benchmark, ["torch"])["torch"]
    assert (samples.error, len(samples.nanoseconds)) == ("", 1)
