"""Times a small training step with lastbit's log_softmax and with PyTorch's, on one thread.

The two take turns in short rounds, so that a change in the machine's load reaches both alike.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

import lastbit
import lastbit.torch

_FEATURES = 64
_HIDDEN = 128
_STEPS_PER_ROUND = 10


def _trainer(
    log_softmax: Callable[[Tensor, int], Tensor], batch: int, classes: int
) -> Callable[[], float]:
    """A function that trains for one round, and returns the seconds per step."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(_FEATURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, classes))
    # The rate is low so that the loss stays far from 0, where subnormal gradients cost time.
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    inputs, labels = torch.randn(batch, _FEATURES), torch.randint(classes, (batch,))

    def train() -> float:
        start = time.perf_counter()
        for _ in range(_STEPS_PER_ROUND):
            optimizer.zero_grad()
            loss = nn.functional.nll_loss(log_softmax(model(inputs), -1), labels)
            torch.autograd.backward(loss)
            optimizer.step()
        return (time.perf_counter() - start) / _STEPS_PER_ROUND

    return train


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive integer")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=_positive, default=64)
    parser.add_argument("--classes", type=_positive, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--rounds", type=_positive, default=200)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    lastbit.set_num_threads(1)

    print("| logits | PyTorch, µs | lastbit, µs | ours over PyTorch's | median over rounds |")
    print("|---" * 5 + "|")
    for classes in arguments.classes:
        theirs = _trainer(torch.log_softmax, arguments.batch, classes)
        ours = _trainer(lastbit.torch.log_softmax, arguments.batch, classes)
        rounds = [(theirs(), ours()) for _ in range(arguments.rounds)]
        pytorch, own = (min(side) for side in zip(*rounds, strict=True))
        median = statistics.median(second / first for first, second in rounds)
        print(
            f"| {arguments.batch} x {classes} | {pytorch * 1e6:.0f} | {own * 1e6:.0f} "
            f"| {own / pytorch:.2f} | {median:.2f} |"
        )


if __name__ == "__main__":
    main()
