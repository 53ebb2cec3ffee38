"""The package inside a user's process."""

import subprocess
import sys

import pytest
from support import COMMAND, only_on_cuda, only_simulated, run

PLAIN = (sys.executable,)
PRELUDE = """
        import numpy as np
        def check(size=256):
            spike = np.zeros((size, size), complex)
            spike[0, 0] = 1
            result = np.fft.ifft2(spike)
            assert np.allclose(result * size**2, 1)
            return result
"""


@pytest.mark.parametrize(
    "code",
    [
        "import sys; print(sys.argv, __name__, __file__, sys.path[0], 'numpy' in sys.modules)",
        "import sys; sys.exit(7)",
        "import sys; sys.exit('a message')",
        "def f():\n    1 / 0\nf()",
        "raise KeyboardInterrupt",
        "x = (",
        "import atexit, pickle\nclass A: pass\natexit.register(lambda: print(pickle.dumps(A)))",
    ],
)
def test_a_script_runs_as_under_python(code: str) -> None:
    wanted = run(code, "-x", "a b", start=PLAIN, status=None)
    assert run(code, "-x", "a b", status=None) == wanted


@pytest.mark.parametrize("start", [("-m", "script"), ("-c", "import script")])
def test_a_module_and_a_command(start: tuple[str, str]) -> None:
    code = PRELUDE + "        import sys; check(); print(sys.argv, __name__)"
    done = run(code, start=(sys.executable, "-m", "fftlift", *start))
    assert done.out == run(code, start=(*PLAIN, *start)).out
    assert done.total("gpu_executes") == 1


@pytest.mark.parametrize(
    ("word", "message"), [("none.py", "cannot open /none.py"), ("--summary", "fftlift run OPTIONS")]
)
def test_a_bad_command_line_names_the_cause(word: str, message: str) -> None:
    assert message in run("", start=(sys.executable, "-m", "fftlift", word), status=2).err


def test_doctor_and_the_summary_tell_how_python_is_reached() -> None:
    doctor = subprocess.run(
        [COMMAND, "doctor", sys.executable], capture_output=True, text=True, check=False
    )
    assert "python -m fftlift" in doctor.stdout
    start = (COMMAND, "run", "--summary", "--", sys.executable)
    assert "python -m fftlift" in run(PRELUDE + "        check()", start=start).err


def test_install_covers_earlier_imports_and_uninstall_undoes_it() -> None:
    code = """
        import inspect, pickle, numpy, fftlift
        from numpy.fft import fft
        signature = inspect.signature(fft)
        for switch in fftlift.install, fftlift.install, fftlift.uninstall, fftlift.install:
            switch()
            fft(numpy.ones(8))
            assert pickle.loads(pickle.dumps(fft)) is numpy.fft.fft is fft
            assert inspect.signature(fft) == signature
        class Other:
            def __array_function__(self, function, *rest):
                return function is fft
        assert fft(Other()) is True
    """
    assert run(code, start=PLAIN).total("gpu_executes") == 3


def test_the_scipy_backend_works_alone() -> None:
    pytest.importorskip("scipy")
    code = """
        import numpy, scipy.fft, fftlift
        with scipy.fft.set_backend(fftlift.scipy_backend, only=True):
            assert scipy.fft.dct(numpy.ones(8))[0].round(9) == 16
            assert scipy.fft.fft([1, 1])[0] == 2
            numpy.fft.fft(numpy.ones(8))
        scipy.fft.fft(numpy.ones(8))
    """
    assert run(code, start=PLAIN).total("gpu_executes") == 1


def test_the_ipython_extension() -> None:
    pytest.importorskip("IPython")
    code = """
        import os
        os.environ["IPYTHONDIR"] = os.getcwd()
        from IPython import InteractiveShell
        for line in "import numpy", "%load_ext fftlift", "%unload_ext fftlift":
            InteractiveShell.instance().run_cell(line + "\\nnumpy.fft.fft(numpy.ones(8))")
    """
    assert run(code, start=PLAIN).total("gpu_executes") == 1


def test_results_are_ordinary_arrays_whose_memory_is_reused_and_then_freed() -> None:
    code = """
        import atexit, fftlift, time
        kept = check()
        assert type(kept) is np.ndarray and kept.flags.owndata and kept.base is None
        grown = check()
        grown.resize(1 << 20, refcheck=False)
        assert grown[0] == kept[0, 0] and grown[-1] == 0
        a = np.ones((4096, 1024), complex)
        resident = lambda: int(open("/proc/self/statm").read().split()[1]) * 4096
        assert len({np.fft.fft(a).ctypes.data for _ in range(6)}) == 1
        before, deadline = resident(), time.time() + 30
        while resident() > before - a.nbytes:
            assert time.time() < deadline
            time.sleep(0.1)
        fftlift.uninstall()
        atexit.register(lambda: print(kept.sum().real.round(9)))
    """
    done = run(PRELUDE + code)
    assert (done.out, done.total("gpu_executes")) == ("1.0\n", 8)
    assert done.total("direct_executes") >= 2


def test_threads_run_beside_a_transform() -> None:
    code = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(check, [64, 128, 256] * 8))
        # Nothing but a call that releases the GIL lets the counter run now.
        sys.setswitchinterval(100)
        from fftlift._library import load
        library, lift, turns, seen = load(), load().lift, [0], []
        def count():
            while not seen:
                turns[0] += 1
                threading.Event().wait(1e-4)
        def noting(*call):
            before = turns[0]
            result = lift(*call)
            seen.append(turns[0] - before)
            return result
        library.lift = noting
        threading.Thread(target=count).start()
        check(2048)
        assert seen[0] > 0
    """
    assert run(PRELUDE + code).total("gpu_executes") == 25


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(method: str) -> None:
    code = """
        import multiprocessing, sys
        def work(size):
            from numpy._core.multiarray import get_handler_name
            return get_handler_name(check(size)) == "fftlift"
        if __name__ == "__main__":
            for is_late in False, True:
                kept = check() if is_late else None
                with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                    print(*set(pool.map(work, [64] * 4)))
    """
    code = code.replace("_core", "core") if pytest.importorskip("numpy").__version__ < "2" else code
    done = run(PRELUDE + code, method)
    assert done.out.split() == ["True", str(method != "fork")]


def test_the_exit_waits_for_a_daemon_thread_and_for_cudas_start() -> None:
    code = """
        import sys, threading
        def forever():
            while True:
                check(1024)
        threading.Thread(target=forever, daemon=True).start()
        threading.Event().wait(float(sys.argv[1]))
        sys.exit(5)
    """
    for delay in ("0.05", "0.2", "1"):
        done = run(PRELUDE + code, delay, status=5, MODE="steady", SIM_START_MS="200")
        assert all(line.endswith("starting") for line in done.err.splitlines())


def test_small_calls_and_a_machine_with_no_gpu_give_the_same_bits() -> None:
    code = """
        import hashlib, numpy
        for size in 8, 64, 1024, 1024:
            a = numpy.random.default_rng(size).random((size, size))
            print(hashlib.md5(numpy.fft.fft2(a).tobytes()).hexdigest())
    """
    wanted = run(code, start=PLAIN).out
    for report in ("", "report.json"):
        done = run(code, MODE="steady", BACKEND="/none.so", REPORT=report)
        assert done.out == wanted
        assert done.err.count("\n") == 1
        assert "staying on the CPU" in done.err
    assert (done.total("executes"), done.total("gpu_executes")) == (4, 0)
    assert run(code, MODE="steady").out.split()[0] == wanted.split()[0]


def test_default_mode_moves_a_loop_and_compares_with_scipys_workers() -> None:
    pytest.importorskip("scipy")
    code = """
        import numpy, scipy.fft
        a = numpy.ones((512, 512), complex)
        for _ in range(150):
            scipy.fft.fft2(a)
        scipy.fft.fft(a[:, :32].copy(), workers=2)
    """
    done = run(code, MODE="auto")
    loop, rows = done.reports[0]["plans"]
    assert 0 < loop["gpu_executes"] < 150
    assert (loop["threads"], rows["threads"], rows["gpu_executes"]) == (1, 2, 0)


def test_the_forecast_and_verify() -> None:
    code = PRELUDE + "        for _ in range(3): check(); np.fft.hfft(np.ones((64, 64)), 200)"
    start = (COMMAND, "run", "--summary", "--verify", "--", sys.executable, "-m", "fftlift")
    done = run(code, start=start)
    assert done.err.count(" same") == 2
    assert "c2r:200,batch=64,preserve,conjugated,given=64" in done.err
    assert "worth a GPU" in done.err


@only_simulated
def test_a_wrong_or_failing_device_gives_the_librarys_answer() -> None:
    start = (COMMAND, "run", "--verify", "--", sys.executable, "-m", "fftlift")
    assert (
        "MISMATCH"
        in run(PRELUDE + "        check()", start=start, status=3, SIM_WRONG="element").err
    )
    on_gpu = set()
    for call in range(1, 90, 8):
        done = run(PRELUDE + "        check(); check()", SIM_FAIL_AT=str(call), SIM_STICKY="1")
        on_gpu.add(done.total("gpu_executes"))
    assert {0, 1} <= on_gpu


@pytest.mark.parametrize(
    ("variables", "route"),
    [({"GPU_MEMORY": "1M"}, "out-of-core"), ({"DEVICES": "0,0"}, "multi-gpu")],
)
def test_a_scale_is_applied_once_on_any_route(variables: dict[str, str], route: str) -> None:
    code = """
        import numpy as np
        square, row = np.random.default_rng(1).random((2, 1 << 18))
        np.fft.ifft2(square.reshape(512, 512) * 1j)
        np.fft.irfft(row.reshape(512, 512) * 1j, norm="ortho")
        np.fft.rfftn(square.reshape(64, 64, 64), norm="forward")
        np.fft.fft(row * 1j, norm="ortho")
        np.fft.rfft(row, norm="forward"), np.fft.ifft(row), np.fft.ifft2(row.reshape(512, 512))
    """
    done = run(code, VERIFY="1", **variables)
    plans = done.reports[0]["plans"]
    assert (done.err, done.total("gpu_executes")) == ("", 7)
    assert [plan["verify"]["mismatches"] for plan in plans] == [0] * 7
    assert [plans[i]["route"] for i in (0, 2, 3)] == [route] * 3


def test_a_pinned_mapping_can_still_be_resized() -> None:
    code = """
        import mmap, numpy as np
        memory = mmap.mmap(-1, 4 << 20, mmap.MAP_PRIVATE)
        a = np.frombuffer(memory, complex, 1 << 16, 1 << 20)
        a[...] = 1
        for _ in range(6):
            np.fft.fft(a)
        del a
        memory.resize(64 << 20)
        assert np.fft.fft(np.frombuffer(memory, complex, 1 << 16, 1 << 20))[0] == 1 << 16
    """
    assert run(code).total("direct_executes") > 0


@only_on_cuda
@pytest.mark.parametrize("first", ["fftlift", "other"])
@pytest.mark.parametrize("other", ["cupy", "torch"])
def test_beside_another_user_of_cuda(other: str, first: str) -> None:
    if run(f"import importlib.util as u; assert u.find_spec('{other}')", status=None).status:
        pytest.skip(f"{other} is not installed")
    code = """
        import sys
        whole = np.ones((2048, 1024), complex)
        def use_other():
            if sys.argv[1] == "cupy":
                import cupy
                cupy.cuda.runtime.hostRegister(whole.ctypes.data, whole.nbytes, 0)
                assert np.fft.fft(cupy.asarray(whole))[0, 0].item() == 1024
                cupy.cuda.runtime.hostUnregister(whole.ctypes.data)
            else:
                import torch
                assert torch.fft.fft(torch.from_numpy(whole).cuda())[0, 0].item() == 1024
        def use_fftlift():
            for _ in range(6):
                assert np.allclose(np.fft.fft(whole[:1024])[:, 0], 1024)
        for use in [use_fftlift, use_other, use_fftlift, use_other][sys.argv[2] == "other":]:
            use()
    """
    done = run(PRELUDE + code, other, first)
    assert done.total("gpu_executes") == (12 if first == "fftlift" else 6)
