"""lastbit inside a program that has its own floating-point mode, locale, threads and forks."""

import contextlib
import locale
import multiprocessing
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import lastbit
from lastbit import ops
from lastbit.testing import assert_accurate


@contextlib.contextmanager
def flushing():
    assert torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("rows", [1, 100_000])
def test_flush_to_zero_changes_neither_results_nor_grades(rows):
    x = np.tile(np.float32([0, -95]), (rows, 1))
    expected = ops.softmax(x, 1)
    assert 0 < expected[0, 1] < np.finfo("float32").tiny
    flushed = np.where(x == 0, expected, np.float32(0))
    with flushing():
        assert ops.softmax(x, 1).tobytes() == expected.tobytes()
        assert lastbit.grade("softmax", expected, x, 1, contract=True).passed
        assert not lastbit.grade("softmax", flushed, x, 1, contract=True).passed
        assert expected[0, 1] * np.float32(1) == 0


def test_a_decimal_comma_changes_no_explanation(tmp_path, monkeypatch):
    def explanation():
        x = np.float32([1.5, -20.25])
        with pytest.raises(AssertionError) as failure:
            assert_accurate("softmax", np.float32([0.75, 0.25]), x, dim=0, ulps=1)
        return str(failure.value)

    expected = explanation()
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], check=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        assert explanation() == expected
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert "[1.5, -20.25]" in expected


def scanned(seed):
    x = np.random.default_rng(seed).standard_normal((200, 1000), "float32")
    return ops.logcumsumexp(x, 1).tobytes()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_children_get_the_same_bits():
    expected = list(map(scanned, range(8)))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(scanned, range(8))) == expected

    def child():
        assert scanned(0) == expected[0]

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
