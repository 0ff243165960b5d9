"""Says that PyTorch is missing, before the modules that import it are loaded."""

from importlib.util import find_spec

from lastbit._core import Unavailable


def require_torch() -> None:
    if find_spec("torch") is None:
        raise Unavailable("verify and audit need PyTorch; install it with: pip install torch")
