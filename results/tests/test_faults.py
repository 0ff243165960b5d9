import random

from lastbit_results.faults import is_far_commoner


def test_chance_alone_seldom_makes_a_fault_far_commoner():
    generator = random.Random(0)

    def draw(share):
        return sum(generator.random() < share for _ in range(500))

    pairs = [(draw(share), draw(share)) for share in (0.002, 0.01, 0.1, 0.9) for _ in range(250)]
    assert sum(is_far_commoner(now, 500, then, 500) for now, then in pairs) <= 1


def test_a_fault_cannot_spread_to_everything():
    for earlier in (2, 600, 1000):
        assert is_far_commoner(1139, 1139, earlier, 1139)
    assert not is_far_commoner(1139, 1139, 1139, 1139)
    assert not is_far_commoner(80, 40_000, 2, 1000)
