"""Small references of many kinds, to measure how much of PyTorch `lastbit.verify` can decide.

Each value of `MODELS` builds a reference and its float32 example, from PyTorch's global generator.
Under "single/" are single operators and under "chain/" a layer with a few operators after it: the
kinds of problem in KernelBench's levels 1 and 2, though not its problems. Under "other/" is what
else real references use.
"""

from .building import Builder
from .chains import CHAINS
from .others import OTHERS
from .singles import SINGLES

__all__ = ["MODELS"]

MODELS: dict[str, Builder] = {
    f"{group}/{name}": builder
    for group, table in {"single": SINGLES, "chain": CHAINS, "other": OTHERS}.items()
    for name, builder in table.items()
}
