"""The gate's decisions, on simulated times and a simulated clock."""

import itertools
import random
from collections import Counter
from functools import partial

import pytest
from scipy import stats

from lastbit import _core
from lastbit._gate import calibration, rounds, stretches


class Machine:
    """Each timing takes 10 ms. One in five is disturbed, and the whole machine drifts."""

    def __init__(self, seed, noise=0.01):
        self.random, self.noise, self.now, self.calls = random.Random(seed), noise, 0, []

    def timer(self, side, cost):
        def time(_repetitions):
            self.now += 0.01
            self.calls.append(side)
            burst = self.random.uniform(1, 3) if self.random.random() < 0.2 else 1
            drift = 1 + self.now % 10 / 10
            return cost() * drift * burst * self.random.lognormvariate(0, self.noise)

        return time

    def gate(self, ratios, seconds=30):
        base = {name: self.timer("BASE", lambda: 1000) for name in ratios}
        head = {
            name: self.timer("HEAD", ratio if callable(ratio) else lambda r=ratio: 1000 * r)
            for name, ratio in ratios.items()
        }
        settings = rounds.Settings(seconds=seconds, seed=1)
        return {c.name: c for c in rounds.compare(base, head, settings, now=lambda: self.now)}


@pytest.mark.parametrize("seed", range(5))
def test_verdicts_survive_bursts_and_drift(seed):
    ratios = {"faster": 0.9, "same": 1, "slower": 1.06}
    found = Machine(seed).gate(ratios)
    for verdict, ratio in ratios.items():
        assert found[verdict].verdict == verdict
        assert found[verdict].series.low < ratio < found[verdict].series.high
    assert found["slower"].confirmation.low > 1.03


def test_only_what_is_unclear_is_sampled_further():
    machine = Machine(0)
    found = machine.gate({"clear": 1, "on the threshold": 1.03}, seconds=10)
    assert found["on the threshold"].verdict == "inconclusive"
    assert len(found["on the threshold"].series.base_ns) > 4 * len(found["clear"].series.base_ns)
    assert machine.now == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_benchmarks_too_noisy_to_settle_do_not_starve_a_regression(seed):
    machine = Machine(seed, noise=0.03)
    wild = {str(index): lambda: machine.random.lognormvariate(6.9, 0.3) for index in range(9)}
    found = machine.gate({**wild, "slower": 1.07}, seconds=20)
    assert found.pop("slower").verdict == "slower"
    assert "slower" not in {each.verdict for each in found.values()}


def test_a_gain_that_stays_unclear_does_not_use_up_the_time():
    machine = Machine(0)
    assert machine.gate({"one": 1 / 1.03})["one"].verdict == "same"
    assert machine.now < 3


def test_rounds_are_paired_and_in_random_order():
    machine = Machine(0)
    machine.gate({"one": 1.03}, seconds=4)
    pairs = list(zip(machine.calls[::2], machine.calls[1::2], strict=True))
    assert set(pairs) == {("BASE", "HEAD"), ("HEAD", "BASE")}
    assert 0.4 < pairs.count(("BASE", "HEAD")) / len(pairs) < 0.6


def test_a_slowdown_that_fresh_rounds_do_not_show_is_no_failure():
    costs = itertools.chain([9000] * 14, itertools.repeat(1000))
    found = Machine(0).gate({"one": costs.__next__})["one"]
    assert (found.verdict, found.message) == (
        "inconclusive",
        "it was slower at first, but not in fresh rounds",
    )


def test_too_little_time_or_too_much_noise_is_no_pass():
    assert Machine(0).gate({"one": 1}, seconds=0.1)["one"].verdict == "inconclusive"
    assert Machine(0, noise=2).gate({"one": 1}, seconds=5)["one"].verdict == "inconclusive"


def test_more_benchmarks_need_more_evidence():
    def rounds_needed(count):
        timers = {str(index): lambda _repetitions: 1000 for index in range(count)}
        found = rounds.compare(timers, timers, rounds.Settings(seconds=1), now=lambda: 0)
        return len(found[0].series.base_ns)

    # The least n with (n + 1) / 2^n at most 1% / count.
    assert [rounds_needed(count) for count in (1, 10, 100)] == [11, 14, 18]


def by_stretches(machine, ratio, count):
    found = [rounds.Comparison(str(index), "same") for index in range(count)]
    base, head = (
        {each.name: partial(machine.timer(side, lambda cost=cost: cost), 1) for each in found}
        for side, cost in (("BASE", 1), ("HEAD", ratio))
    )
    stretches.compare(found, base, head, rounds.Settings(seed=1))
    return Counter(each.verdict for each in found)


def test_long_stretches_raise_no_alarm_on_a_noisy_machine():
    assert by_stretches(Machine(0, noise=0.1), 1, 1000) == {"same": 1000}
    assert "slower" not in by_stretches(Machine(0, noise=1), 1, 1000)


def test_long_stretches_show_a_doubled_mean_through_bursts():
    found = sum((by_stretches(Machine(seed), 2.3, 10) for seed in range(10)), Counter())
    assert found["slower"] >= 80
    assert found["same"] == 0


@pytest.mark.parametrize("seed", range(5))
def test_mann_whitney_agrees_with_scipy(seed):
    generator = random.Random(seed)
    first, second = ([generator.randrange(top) for _ in range(top)] for top in (10, 14))
    expected = stats.mannwhitneyu(first, second, method="asymptotic").pvalue
    assert _core.mann_whitney(first, second) == pytest.approx(expected, rel=1e-12)


def test_calibration_counts_each_kind_of_outcome():
    rates = calibration.Rates()
    rates.add({"a": "slower", "b": "inconclusive"}, "slower")
    rates.add({"a": "same", "b": "inconclusive"}, "inconclusive")
    rates.add({"a": "same", "b": "faster"}, "same")
    assert rates == calibration.Rates(1, 1, 1, 1, 1)
