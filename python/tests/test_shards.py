import json

from lastbit import _core
from lastbit._suite import Profile, accuracy
from lastbit._suite.shards import run_shards

CRASHING_WORKER = """
import os, signal
from lastbit._suite.shards import run_shard

def work(shard):
    if shard.family == "rising":
        os.kill(os.getpid(), signal.SIGKILL)
    return run_shard(shard)
"""


def test_a_crash_costs_only_its_own_shard(tmp_path, monkeypatch):
    (tmp_path / "crashing_worker.py").write_text(CRASHING_WORKER)
    monkeypatch.syspath_prepend(tmp_path)
    from crashing_worker import work

    families = ["large_offset", "rising", "falling", "masked", "equal_elements", "empty"]
    shards = accuracy.plan(accuracy.Request(["softmax"], ["half"], ["lastbit"], families))
    found = [(shard.family, json.loads(parts[0])) for shard, parts in run_shards(shards, 2, work)]

    verdicts = sorted((family, summary["verdict"]) for family, summary in found)
    assert verdicts == sorted((f, "failed" if f == "rising" else "passed") for f in families)
    assert dict(found)["rising"]["faults"] == {"crash": 1}


def test_the_nightly_plan_covers_every_case_once():
    shards = accuracy.plan(accuracy.Request(["logsumexp"], ["c64"], profile=Profile.NIGHTLY))
    for family in _core.families("logsumexp", "complex64"):
        cases = [i for s in shards if s.family == family.name for i in range(s.first, s.end)]
        assert cases == list(range(family.nightly_cases))
