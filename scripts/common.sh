# Shared by the scripts beside it, which run from the project's root.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."

# GCC 16 and CMake 4.4 are newer than these systems' own. nvcc needs the older g++.
build_packages=(g++ make libfftw3-dev libfmt-dev nlohmann-json3-dev libcli11-dev libboost-dev)
test_packages=("${build_packages[@]}" libboost-test-dev gfortran libfftw3-mpi-dev openmpi-bin libopenmpi-dev
  pkg-config python3-numpy python3-pytest file bart)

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
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [TARGET...]
build() {
  cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}
