// The arguments of FFTW's planners, as a Problem.
#pragma once

#include <fftw3.h>

#include <optional>

#include "core/problem.h"

namespace fftlift::abi {

// What all of the planners take.
struct Request {
  Kind kind = Kind::c2c;
  Precision precision = Precision::f64;
  Arrays arrays{};
  bool split = false;
  int sign = FFTW_FORWARD;
  const fftw_r2r_kind* kinds = nullptr;
  unsigned flags = 0;
  std::optional<Distribution> distribution{};
};

// One side of the advanced interface. The defaults are the basic interface.
struct Embedding {
  const int* embed = nullptr;
  int stride = 1;
  int distance = 1;
};

// Each gives nothing for arguments that only FFTW should judge.
std::optional<Problem> describe(const Request& request, int rank, const int* lengths,
                                int howmany = 1, Embedding in = {}, Embedding out = {});
std::optional<Problem> describe(const Request& request, int rank, const fftw_iodim* dims,
                                int batch_rank, const fftw_iodim* batch);
std::optional<Problem> describe(const Request& request, int rank, const fftw_iodim64* dims,
                                int batch_rank, const fftw_iodim64* batch);

template <class... Pointees>
Planes planes(Pointees*... pointers) {
  return {reinterpret_cast<std::byte*>(pointers)...};
}

}  // namespace fftlift::abi
