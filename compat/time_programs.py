#!/usr/bin/env python3
"""Times whole runs of unmodified programs, and prints a Markdown row for each.

Each runs on plain FFTW, in default mode and in mode steady, which takes each problem's better
route from the start. A run in mode fftw gives the forecast, and the FFT calls' time.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from real_programs import PROGRAMS, Job, is_installed, run

HEADER = """\
| Program | Side | Cores | FFTW | In FFTW | Default | Steady | Gain | Forecast | Limit | Moved |
| --- | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: |"""


@dataclass
class Case:
    program: str
    side: int
    cores: int
    ranks: bool  # one on each core, where the others have threads

    @staticmethod
    def parse(text: str) -> "Case":
        parts = re.fullmatch(r"([a-z-]+):(\d+):(\d+)(r?)", text)
        if not parts or parts[1] not in PROGRAMS:
            raise argparse.ArgumentTypeError(f"write {'|'.join(PROGRAMS)}, then :SIDE:CORES")
        return Case(parts[1], int(parts[2]), int(parts[3]), bool(parts[4]))

    def launcher(self) -> list[str]:
        threads = 1 if self.ranks else self.cores
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: self.cores]))
        mpirun = ["mpirun", "--oversubscribe", "-n", str(self.cores)] if self.ranks else []
        return ["taskset", "-c", cores, "env", f"OMP_NUM_THREADS={threads}", *mpirun]


def total(quantity: Callable[[dict[str, float]], float]) -> float:
    """Over the problems in the latest run's reports, for one rank."""
    reports = [json.loads(path.read_text()) for path in Path().glob("report*.json")]
    return sum(quantity(plan) for each in reports for plan in each["plans"]) / len(reports)


def in_fftw(plan: dict[str, float]) -> float:
    return plan["seconds"] + plan["measuring_seconds"]


def most_saved(plan: dict[str, float]) -> float:
    """If every call took the time of one on pinned arrays, and CUDA's start took none."""
    on_gpu = plan["executes"] * plan["expected_gpu_seconds"]
    return max(in_fftw(plan) - on_gpu, 0) if on_gpu > 0 else 0


def time_job(job: Job, case: Case, fftlift: str, repeats: int) -> str:
    def timed(*wrapper: str) -> tuple[list[float], float, str]:
        finished, seconds = run([*case.launcher(), *wrapper, *job.command])
        return job.result(finished.stdout), seconds, finished.stderr

    for command in job.prepare:
        run(command)
    # This run comes first, and so also brings the program's files into memory.
    lifted = [fftlift, "run"]
    reported = [*lifted, "--report", "report.json"]
    _, counted_run, summary = timed(*reported, "--mode", "fftw", "--summary", "--")
    forecast = re.findall(r"expect (\S+)", summary)[-1]
    in_calls = total(in_fftw)
    best = counted_run / (counted_run - total(most_saved))
    # This one counts the moves, and has the driver compile cuFFT's kernels for these shapes.
    timed(*reported, "--")

    times: list[list[float]] = [[], [], []]
    wrappers: list[list[str]] = [[], [*lifted, "--mode", "steady", "--"], [*lifted, "--"]]
    for _ in range(repeats):
        runs = [timed(*wrapper) for wrapper in wrappers]
        wanted = runs[0][0]
        for samples, (got, seconds, _) in zip(times, runs, strict=True):
            if not math.dist(got, wanted) <= job.tolerance * math.hypot(*wanted):
                raise SystemExit(f"{job.name} gave another result under fftlift")
            samples.append(seconds)
    plain, steady, default = (statistics.median(samples) for samples in times)
    cores = f"{case.cores} ranks" if case.ranks else case.cores
    moved, calls = total(itemgetter("gpu_executes")), total(itemgetter("executes"))
    return (
        f"| {job.name} | {case.side} | {cores} | {plain:.2f} | {in_calls:.2f} | {default:.2f} | "
        f"{steady:.2f} | {plain / default:.2f}x | {forecast} | {best:.2f}x | "
        f"{moved:.0f} of {calls:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Case.parse, help="bart:256:16, or lammps:96:16r")
    parser.add_argument("--fftlift", default="fftlift", help="the command to time")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    options = parser.parse_args()
    fftlift = os.path.abspath(shutil.which(options.fftlift) or options.fftlift)
    print(HEADER)
    for case in options.cases:
        if not is_installed(case.program):
            print(f"| {case.program} is not installed |")
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for job in PROGRAMS[case.program][0](case.side):
                if case.ranks and not job.has_ranks:
                    raise SystemExit(f"{job.name} does not run under mpirun")
                print(time_job(job, case, fftlift, options.repeats), flush=True)
            os.chdir("/")


if __name__ == "__main__":
    main()
