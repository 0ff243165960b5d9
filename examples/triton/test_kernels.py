import pytest

from lastbit.testing import assert_verified


@pytest.mark.parametrize("name", ["softmax", "rms_norm", "matmul"])
def test_accuracy(name: str) -> None:
    assert_verified(f"kernels.py:{name}")
