"""What each process that lastbit starts does first."""

import ctypes
import signal

_PR_SET_PDEATHSIG = 1


def become_dependent() -> None:
    """Makes this process end at once, and silently, on Ctrl-C or when its parent ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
