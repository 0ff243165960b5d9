import json

import pytest

from lastbit_results import store


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_a_version_1_run_opens_whole(run, run_folder, tmp_path):
    store.prepare(tmp_path / "copy")
    store.save(run, tmp_path / "copy")
    for path in run_folder.glob("*.json"):
        assert json.loads((tmp_path / "copy" / path.name).read_text()) == json.loads(
            path.read_text()
        )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_again_on_windows_read_the_same(run, run_folder, encoding):
    for path in run_folder.glob("*.json"):
        path.write_text(
            json.dumps(json.loads(path.read_text()), indent=2), encoding, newline="\r\n"
        )
    assert store.load(run_folder) == run


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run.json", lambda d: d.update(version=3), "format version 3.*upgrade"),
        ("run.json", lambda d: d.pop("version"), "not a lastbit result file"),
        ("accuracy.json", lambda d: d["results"][0].pop("total"), "damaged at results.0.total"),
        ("accuracy.json", lambda d: d["ops"].clear(), "does not describe op"),
        ("accuracy.json", lambda d: d["results"][0]["total"].update(max_ulp=1e999), "max_ulp"),
        ("timings.json", lambda d: d["timings"][1].update(samples_ns=[]), "timings.1.samples_ns"),
    ],
)
def test_damage_is_named(run_folder, name, change, message):
    edit(run_folder / name, change)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        store.load(run_folder)


def test_a_truncated_file_is_named(run_folder):
    path = run_folder / "accuracy.json"
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"accuracy\.json is not valid JSON"):
        store.load(run_folder)
