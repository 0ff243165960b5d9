"""The bookkeeping of ci/gpu, with stand-ins for its stages. ci/check-cuda rehearses real ones."""

import json
import sys
import tarfile
import time

import pytest

import gpu_main
import gpu_stages
from gpu_pack import system_files_used
from gpu_stages import Session, StageError


def grade_softmax(session):
    print("accuracy ran", file=session.log)
    tests = [{"name": "OnEveryFamily/log_softmax_float32"}]
    report = json.dumps({"testsuites": [{"testsuite": tests}]})
    (session.results / "accuracy-0.json").write_text(report)


@pytest.fixture
def session(tmp_path, monkeypatch):
    for name in gpu_stages.STAGES:
        monkeypatch.setitem(gpu_stages.STAGES, name, lambda s, n=name: print(n, "ran", file=s.log))
    monkeypatch.setitem(gpu_stages.STAGES, "accuracy", grade_softmax)
    monkeypatch.setattr(Session, "gpu_name", lambda _: "a stand-in")
    return Session(tmp_path, False, time.monotonic() + 60)


def archived(session, name):
    with tarfile.open(session.folder / "results.tar.gz") as archive:
        return archive.extractfile(f"results/{name}").read().decode()


def record(session):
    gpu_main.record(session.folder / "results.tar.gz", session.folder / "record.json")
    return json.loads((session.folder / "record.json").read_text())


def test_stages_run_one_by_one_add_up_to_a_record(session):
    for name in gpu_stages.STAGES:
        assert gpu_main.run_stages(session, [name]) == 0
    assert record(session)["source_hash"] == session.source_hash()
    assert record(session)["ops"] == ["log_softmax"]


def test_a_failed_stage_keeps_the_others_and_earns_no_record(session, monkeypatch):
    failing = [sys.executable, "-c", "raise SystemExit(7)"]
    monkeypatch.setitem(gpu_stages.STAGES, "bits", lambda s: s.run(*failing))
    assert gpu_main.run_stages(session, list(gpu_stages.STAGES)) == 1
    assert archived(session, "accuracy.log") == "accuracy ran\n"
    assert archived(session, "sanitizer.log") == "sanitizer ran\n"
    with pytest.raises(ValueError, match="ended with status 7"):
        record(session)


def test_a_rehearsal_earns_no_record(session):
    session.is_rehearsal = True
    assert gpu_main.run_stages(session, list(gpu_stages.STAGES)) == 0
    with pytest.raises(ValueError, match="not run: needs a GPU"):
        record(session)


def test_a_change_of_source_voids_earlier_stages(session, monkeypatch):
    gpu_main.run_stages(session, list(gpu_stages.STAGES))
    monkeypatch.setattr(Session, "source_hash", lambda _: "edited")
    assert gpu_main.run_stages(session, ["bits"]) == 1
    assert json.loads(archived(session, "state.json"))["record"] is None


def test_a_command_past_the_deadline_is_stopped(session, tmp_path):
    session.deadline = 0
    with (
        (tmp_path / "log").open("w") as session.log,
        pytest.raises(StageError, match="out of time"),
    ):
        session.run("sleep", "600")


def test_a_header_taken_from_the_system_instead_of_the_pack_is_noticed(tmp_path):
    (tmp_path / "usr/include").mkdir(parents=True)
    (tmp_path / "usr/include/mpfr.h").touch()
    headers = f"/usr/include/stdio.h {tmp_path}/usr/include/mpfr.h"
    (tmp_path / "good.o.d").write_text(f"good.o: {headers}")
    assert system_files_used(tmp_path, tmp_path, []) == set()
    (tmp_path / "bad.o.d").write_text("bad.o: /usr/include/mpfr.h")
    assert system_files_used(tmp_path, tmp_path, []) == {"/usr/include/mpfr.h"}
