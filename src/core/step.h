// The work that a device does on a tile, as plain data. device/step_math.h gives it meaning.
#pragma once

#include "core/scalars.h"

namespace fftlift {

inline constexpr int max_axes = 32;

enum class Operation : std::uint8_t {
  copy,     // between real and complex too: a missing imaginary part is zero
  twiddle,  // copy, times exp(direction * 2 pi i * position * phase / period)
  pad,      // copy the first `length` positions, and write zeros after them
  conjugate,
  mirror,       // a half spectrum to the whole one
  symmetrize,   // the Hermitian part of a plane of `length` by `period` elements
  before_real,  // the input of an r2r kind to the input of the FFT that computes it
  after_real,   // that FFT's output to the r2r kind's
};

// All strides count real numbers.
struct StepAxis {
  Index length = 1;
  Index from = 0;
  Index to = 0;
  Index phase = 0;
};

// Writes each position of each line once, from the same line of another buffer.
struct Step {
  Operation operation = Operation::copy;
  Precision precision = Precision::f64;
  RealKind kind = RealKind::r2hc;
  Direction direction = Direction::forward;
  bool orthogonal = false;   // of an r2r kind
  StepAxis along{};          // the positions written
  Index length = 0;          // of the transform along a line
  Index from_imaginary = 0;  // 0 for real data
  Index to_imaginary = 0;
  Index first_phase = 0;
  Index period = 1;
  Index phase_stride = 0;  // symmetrize: between the source's lines of consecutive phase
  Index line_count = 1;
  int rank = 0;
  StepAxis lines[max_axes]{};  // fastest first
};

}  // namespace fftlift
