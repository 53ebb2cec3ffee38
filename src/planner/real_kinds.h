// The FFT that computes each r2r kind, between before_real and after_real of device/step_math.h.
#pragma once

#include "core/scalars.h"

namespace fftlift {

struct CoreFft {
  Kind kind;
  Index length;
};

constexpr CoreFft core_fft(RealKind kind, Index n) {
  switch (kind) {
    case RealKind::hc2r:
    case RealKind::dct3:
    case RealKind::dst3: return {Kind::c2r, n};
    // The whole symmetric extension: the half-length shortcut loses three to four digits.
    case RealKind::dct1: return {Kind::r2c, 2 * (n - 1)};
    case RealKind::dst1: return {Kind::r2c, 2 * (n + 1)};
    case RealKind::dct4:
    case RealKind::dst4: return {Kind::c2c, n % 2 == 0 ? n / 2 : n};
    default: return {Kind::r2c, n};
  }
}

}  // namespace fftlift
