// The vocabulary that host code and GPU kernels share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fftlift {

// A length, position or stride, in elements.
using Index = std::ptrdiff_t;

enum class Precision : std::uint8_t { f32, f64 };
enum class Kind : std::uint8_t { c2c, r2c, c2r, r2r };
enum class Direction : std::int8_t { forward = -1, backward = 1 };

// In the order of fftw_r2r_kind.
enum class RealKind : std::uint8_t {
  r2hc,
  hc2r,
  dht,
  dct1,
  dct3,
  dct2,
  dct4,
  dst1,
  dst3,
  dst2,
  dst4
};

// Calls `function` with a float or a double, whose type selects a template.
template <class Function>
decltype(auto) with_real_type(Precision precision, Function&& function) {
  return precision == Precision::f32 ? function(float{}) : function(double{});
}

}  // namespace fftlift
