# The portable tarball as a conda package:
#   scripts/package dist && rattler-build build --recipe compat/conda --output-dir dist/conda
context:
  version: 0.1.0

package:
  name: fftlift
  version: ${{ version }}

source:
  path: ../../dist/fftlift-${{ version }}-linux-x86_64.tar.gz
  use_gitignore: false

build:
  script:
    - cp -a bin include lib share "$PREFIX"
    - echo ../../fftlift/python >"$SP_DIR/fftlift.pth"
  python:
    version_independent: true
    skip_pyc_compilation: ["**"]
  dynamic_linking:
    binary_relocation: false

requirements:
  host:
    - python
  run:
    - __glibc >=2.28
    - fftw >=3.3.8
    - libcufft >=11,<13
    - numpy >=1.22
    - python >=3.10
  ignore_run_exports:
    from_package: [python]

tests:
  - script:
      - fftlift explain c2c:256^3
      - python -m fftlift -c "import numpy; numpy.fft.fft(numpy.ones(8))"

about:
  summary: Runs the large transforms of unmodified FFTW programs on NVIDIA GPUs
  license: MIT
  license_file: share/doc/fftlift/LICENSE
