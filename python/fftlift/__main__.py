"""`python -m fftlift`, which runs a script as `python` would, with fftlift installed."""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from . import install

_USAGE = """\
usage: python -m fftlift SCRIPT [ARGUMENT...]
       python -m fftlift -m MODULE [ARGUMENT...]
       python -m fftlift -c CODE [ARGUMENT...]

Runs the large transforms of numpy.fft, scipy.fft and pyFFTW on NVIDIA GPUs.
For options, such as --summary and --verify, put `fftlift run OPTIONS --` in front."""


def _fail(message: str) -> None:
    print(f"python -m fftlift: {message}", file=sys.stderr)
    sys.exit(2)


def _search_first(folder: str) -> None:
    """In place of the current folder, which `python -m` has put there unless told not to."""
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder


def _run(arguments: list[str]) -> None:
    # As runpy's public functions would restore the old one, and exit handlers could not find theirs.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]
    if arguments[0] == "-m":
        sys.argv[:] = ["-m", *arguments[2:]]
        run_as_main(arguments[1])
    elif arguments[0] == "-c":
        sys.argv[:] = ["-c", *arguments[2:]]
        _search_first("")
        exec(compile(arguments[1], "<string>", "exec"), vars(main))
    else:
        sys.argv[:] = arguments
        path = os.path.abspath(arguments[0])
        if pkgutil.get_importer(path) is not None:  # a folder or a zip file
            sys.path.insert(0, path)
            run_as_main("__main__", alter_argv=False)
            return
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError as error:
            _fail(f"cannot open {path}: {error.strerror}")
        _search_first(os.path.dirname(os.path.realpath(path)))
        vars(main).update(__file__=path, __loader__=SourceFileLoader("__main__", path))
        exec(compile(source, path, "exec"), vars(main))


def _hide_own_frames(error: BaseException) -> None:
    """From the traceback that Python is about to print. It still chooses the exit status."""
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    hook = sys.excepthook

    def print_error(
        kind: type[BaseException], value: BaseException, _: TracebackType | None
    ) -> None:
        sys.excepthook = hook
        hook(kind, value.with_traceback(trace), trace)

    sys.excepthook = print_error


def _main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return
    if arguments in ([], ["-m"], ["-c"]):
        _fail(f"there is nothing to run\n{_USAGE}")
    if arguments[0].startswith("-") and arguments[0] not in ("-m", "-c"):
        _fail(f"it has no option {arguments[0]}\n{_USAGE}")
    install()
    try:
        _run(arguments)
    except SystemExit:
        raise
    except BaseException as error:
        _hide_own_frames(error)
        raise


if __name__ == "__main__":
    _main(sys.argv[1:])
