"""Jobs for unmodified Debian programs. `side` scales their data, to about side^3 points."""

import array
import os
import random
import re
import shlex
import shutil
import struct
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

# Debian's own, which has Debian's pyFFTW.
PYTHON = os.environ.get("FFTLIFT_TEST_PYTHON", "/usr/bin/python3")
PSEUDOPOTENTIAL = Path("/usr/share/espresso/pseudo/Si.pz-vbc.UPF")


@dataclass
class Job:
    name: str
    command: list[str]
    result: Callable[[str], list[float]]  # from what the command printed
    tolerance: float
    prepare: list[list[str]] = field(default_factory=list)
    has_ranks: bool = False  # it can run under mpirun


def numbers_in(path: str, kind: str, start: int = 0) -> Callable[[str], list[float]]:
    """Blocks from all over a binary file, which is then removed."""

    def read(_: str) -> list[float]:
        numbers = array.array(kind)
        block, blocks = 4096, 1024
        with open(path, "rb") as file:
            step = max(os.path.getsize(path) // (block * blocks), 1) * block
            for offset in range(start, os.path.getsize(path), step):
                file.seek(offset)
                numbers.frombytes(file.read(block))
        os.remove(path)
        return [float(number) for number in numbers]

    return read


def numbers_after(pattern: str) -> Callable[[str], list[float]]:
    return lambda output: [float(value) for value in re.findall(pattern + r"\s+(\S+)", output)]


def bart(side: int) -> list[Job]:
    noise = [["bart", "zeros", "3", *[str(side)] * 3, "z"], shlex.split("bart noise -s1 z n")]
    return [
        Job("bart fft", shlex.split("bart fft 7 n k"), numbers_in("k.cfl", "f"), 3e-6, noise),
        Job("bart conv", shlex.split("bart conv 7 n n c"), numbers_in("c.cfl", "f"), 3e-6),
    ]


def bart_pics(side: int) -> list[Job]:
    """An iterative reconstruction from eight coils."""
    coils = [["bart", "zeros", "4", *[str(side)] * 3, "8", "z"]]
    coils += [shlex.split(f"bart noise -s{seed} z {name}") for seed, name in enumerate("ks", 1)]
    command = shlex.split("bart pics -w 1 -r 0.1 -i 30 k s p")
    return [Job("bart pics", command, numbers_in("p.cfl", "f"), 1e-4, coils)]


def octave(side: int) -> list[Job]:
    script = f"""rand('seed', 1); x = complex(rand({side}, {side}, {side}), 1);
        for i = 1:5, x = ifftn(fftn(x) .* x) / {side}; end; x = fft(real(x), [], 2);
        f = fopen('x', 'w'); fwrite(f, [real(x(:)); imag(x(:))], 'double'); fclose(f);"""
    return [Job("Octave", ["octave-cli", "-q", "--eval", script], numbers_in("x", "d"), 1e-12)]


def pyfftw(side: int) -> list[Job]:
    script = f"""
import numpy, os, pyfftw.builders
x = numpy.random.default_rng(1).random(({side},) * 3) + 1j
usage = dict(axes=(0, 1, 2), threads=len(os.sched_getaffinity(0)), planning_timelimit=3)
y = pyfftw.empty_aligned(x.shape, x.dtype)
forward = pyfftw.FFTW(y, pyfftw.empty_aligned(x.shape, x.dtype), **usage)
backward = pyfftw.FFTW(forward.output_array, y, direction='FFTW_BACKWARD', **usage)
y[:] = x
for _ in range(20):
    forward()
    backward()
pyfftw.builders.rfftn(y.real[:8], planner_effort='FFTW_ESTIMATE')().tofile('x')
"""
    return [Job("pyFFTW", [PYTHON, "-c", script], numbers_in("x", "d"), 1e-12)]


def gmic(side: int) -> list[Job]:
    script = f"v 0 {8 * side},{8 * side} fill sin(x*y) repeat 3 fft ifft done fft a x o x.raw"
    return [Job("G'MIC", ["gmic", *script.split()], numbers_in("x.raw", "f"), 3e-6)]


def espresso(side: int) -> list[Job]:
    Path("si.in").write_text(f"""&control pseudo_dir='{PSEUDOPOTENTIAL.parent}' /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc={side / 4} /
&electrons conv_thr=1e-10 /
ATOMIC_SPECIES
Si 28.086 {PSEUDOPOTENTIAL.name}
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
1 1 1 1 1 1
""")

    energies = numbers_after(r"!\s+total energy\s+=")
    return [Job("pw.x", ["pw.x", "-i", "si.in"], energies, 1e-8, has_ranks=True)]


def lammps(side: int) -> list[Job]:
    """Molten salt, whose long-range forces are summed on a mesh."""
    cells = max(side // 10, 4)
    Path("salt.in").write_text(f"""units metal
atom_style charge
lattice sc 3.1
region box block 0 {2 * cells} 0 {2 * cells} 0 {2 * cells}
create_box 1 box
create_atoms 1 box
mass 1 29
variable sign atom 1-2*(round((x+y+z)/3.1)%2)
set group all charge v_sign
velocity all create 1200 1 loop geom
pair_style born/coul/long 6
pair_coeff * * 0.21 0.317 2.755 0 0
kspace_style pppm 1e-5
kspace_modify mesh {side} {side} {side}
fix 1 all nve
variable energy equal etotal
thermo_style custom step etotal
run 20
print "energy = ${{energy}}"
""")
    command = shlex.split("lmp -in salt.in -log none")
    return [Job("LAMMPS", command, numbers_after("\nenergy ="), 1e-8, has_ranks=True)]


def relion(side: int) -> list[Job]:
    """Sharpens a map, and estimates its resolution from its two halves."""
    header = struct.pack("10i6f3i", *[side] * 3, 2, 0, 0, 0, *[side] * 6, 90, 90, 90, 1, 2, 3)
    header = (header.ljust(208, b"\0") + b"MAP DA").ljust(1024, b"\0")
    draw = random.Random(1)
    signal = [draw.random() for _ in range(side * side + 1)]
    for half in "12":
        plane = array.array("f", [value + draw.random() for value in signal]).tobytes()
        Path(f"half{half}.mrc").write_bytes(header + (plane * side)[: 4 * side**3])
    middle = array.array("f", [0.0] * (side * side // 4) + [1.0] * (side * side // 2)).tobytes()
    Path("mask.mrc").write_bytes(header + middle.ljust(4 * side * side, b"\0") * side)
    command = "relion_postprocess --i half1.mrc --i2 half2.mrc --mask mask.mrc --o ./post"
    command += " --angpix 1 --adhoc_bfac -20 --skip_fsc_weighting --low_pass 4"
    return [Job("RELION", command.split(), numbers_in("post.mrc", "f", len(header)), 3e-6)]


def mpb(side: int) -> list[Job]:
    """The bands of light in a lattice of spheres. Its transforms are fftw_mpi's."""
    Path("spheres.ctl").write_text(f"""(set! geometry-lattice (make lattice (size 1 1 1)))
(set! geometry (list (make sphere (center 0 0 0) (radius 0.3)
                                  (material (make dielectric (epsilon 12))))))
(set! k-points (list (vector3 0.5 0.2 0.1)))
(set! resolution {side // 2})
(set! num-bands 2)
(set! mesh-size 1)
(set! tolerance 1e-13)
(set! deterministic? true)
(set! output-epsilon (lambda () #t))
(run)
(map (lambda (frequency) (print "frequency = " frequency "\\n")) freqs)
""")
    frequencies = numbers_after("frequency =")
    return [Job("MPB", ["mpb-mpi", "spheres.ctl"], frequencies, 1e-8, has_ranks=True)]


# The jobs, and a command that succeeds if the program is installed.
PROGRAMS: dict[str, tuple[Callable[[int], list[Job]], list[str]]] = {
    "bart": (bart, ["bart", "version"]),
    "bart-pics": (bart_pics, ["bart", "version"]),
    "octave": (octave, ["octave-cli", "--version"]),
    "pyfftw": (pyfftw, [PYTHON, "-c", "import pyfftw"]),
    "gmic": (gmic, ["gmic", "version"]),
    "espresso": (espresso, ["sh", "-c", f"command -v pw.x && test -r {PSEUDOPOTENTIAL}"]),
    "lammps": (lammps, ["sh", "-c", "command -v lmp"]),
    "mpb": (mpb, ["sh", "-c", "command -v mpb-mpi"]),
    "relion": (relion, ["relion_postprocess", "--version"]),
}


def is_installed(program: str) -> bool:
    probe = PROGRAMS[program][1]
    if not shutil.which(probe[0]):
        return False
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


def run(command: list[str]) -> tuple[subprocess.CompletedProcess[str], float]:
    """Also returns the seconds that it took."""
    start = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if finished.returncode != 0:
        raise SystemExit(f"{command} failed:\n{finished.stdout[-2000:]}{finished.stderr[-2000:]}")
    return finished, seconds
