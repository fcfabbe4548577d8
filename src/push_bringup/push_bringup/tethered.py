"""`python -m push_bringup.tethered PARENT_PID MODULE ...`: a node that cannot outlive its supervisor."""

import ctypes
import gc
import importlib
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
    if os.getppid() == int(sys.argv[1]):  # Otherwise the supervisor died before the line above.
        node = importlib.import_module(sys.argv[2])
        gc.freeze()  # Searching the libraries for garbage would pause the node, and hold up its exit.
        node.main()


if __name__ == "__main__":
    main()
