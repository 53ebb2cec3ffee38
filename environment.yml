# All that scripts/demo and scripts/test need, for a machine with no apt or no root.
name: fftlift
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=16
  - gxx=16
  - gfortran=16
  - conda-gcc-specs
  - binutils
  - sysroot_linux-64=2.28
  - cmake>=4.4
  - make
  - pkg-config
  - fftw=*=mpi_openmpi_*
  - openmpi
  - fmt
  - nlohmann_json
  - cli11
  - libboost-headers
  - numpy
  - pytest
