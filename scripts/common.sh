# Shared by the scripts beside it, which run from the project's root.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."

# GCC 16 and CMake 4.4 are newer than these systems' own. nvcc needs the older g++.
build_packages=(g++ make libfftw3-dev libfmt-dev nlohmann-json3-dev libcli11-dev libboost-dev)
test_packages=("${build_packages[@]}" libboost-test-dev gfortran libfftw3-mpi-dev openmpi-bin libopenmpi-dev
  pkg-config python3-numpy python3-pytest file bart)

# Joining each target's files halves the time of a whole build.
unity=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || {
    echo "apt failed. Without root, first run: conda env create -f environment.yml && conda activate fftlift" >&2
    return 1
  }
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# from_conda FOLDER PACKAGE...
from_conda() {
  [[ -d $1 ]] && return
  echo "Installing ${*:2}"
  "${MAMBA_EXE:-${CONDA_EXE:-micromamba}}" create --yes --quiet --prefix "$1" --override-channels \
    --channel conda-forge "${@:2}" >/dev/null || { rm -rf "$1" && return 1; }
}

# cuda_from_conda FOLDER 12|13: sets cuda_flags for CMake. It is an environment of its own, since
# nvcc needs an older GCC.
cuda_from_conda() {
  local -A version=([12]=12.9 [13]=13.0) oldest_gpu=([12]='70-real;' [13]='')
  from_conda "$1" "cuda-version=${version[$2]}" cuda-nvcc-impl cuda-cudart-static cuda-driver-dev \
    cuda-nvtx-dev libcufft-dev gxx_impl_linux-64=14 sysroot_linux-64=2.28
  cuda_flags=(-DCMAKE_CUDA_COMPILER="$1/bin/nvcc" -DCMAKE_CUDA_FLAGS=-Wno-deprecated-gpu-targets
    -DCMAKE_CUDA_HOST_COMPILER="$1/bin/x86_64-conda-linux-gnu-g++"
    -DCMAKE_CUDA_ARCHITECTURES="${oldest_gpu[$2]}75-real;80-real;90-real;100-real;120")
}

# configure PACKAGE...: sets up the folder build, with these from apt or in environment.yml's environment.
configure() {
  if [[ -x ${CONDA_PREFIX-none}/bin/g++ && -e $CONDA_PREFIX/include/fftw3.h ]]; then
    cuda_from_conda "$PWD/build/conda/cuda12" 12
    cmake -S . -B build "${cuda_flags[@]}" -DCMAKE_PREFIX_PATH="$CONDA_PREFIX" \
      -DFFTLIFT_TEST_PYTHONS="$CONDA_PREFIX/bin/python"
  else
    install_packages "$@"
    cmake -S . -B build
  fi
}

# build FOLDER [TARGET...]
build() {
  cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}
