// The machine's rates, which the model turns into times.
#pragma once

#include <string>

#include "core/units.h"

namespace fftlift {

// The defaults are those of an H100 on PCIe 5 x16 beside 16 Xeon cores.
struct Profile {
  Bandwidth link{53e9};          // one way, from or to pinned memory
  Bandwidth duplex{90e9};        // both ways at once, added up
  Bandwidth copy_thread{7.5e9};  // between an array and the pinned slots
  Bandwidth host_memory{100e9};  // read plus written, by all cores
  Seconds latency{25e-6};        // of an execute that moves next to nothing
  Seconds cuda_start{0.18};      // with one context
  Seconds fft_plan{0.025};       // of a new shape
  double float_flops = 10e12;    // that cuFFT reaches
  double double_flops = 5e12;
  // FFTW's time on one core for each of the n log2 n of a complex double transform.
  Seconds fftw_in_cache{0.28e-9};
  Seconds fftw_beyond_cache{0.64e-9};
  Seconds thread_wake{1.5e-6};  // for each of FFTW's own threads, in each parallel loop
  std::string gpu{};            // that it was measured on; empty for the defaults
};

}  // namespace fftlift
