"""The `fftlift` command of a wheel, which lies beside its library inside the package."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the user's program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "fftlift"), ["fftlift", *sys.argv[1:]])
