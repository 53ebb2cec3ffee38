#pragma once

#include "engine/gpu.h"
#include "planner/program.h"

namespace fftlift {

// The device memory behind a program's names.
struct Bindings {
  std::array<std::byte*, buffer_count> buffers{};
  std::byte* work = nullptr;
  Index first_phase = 0;  // the tile's place along a twiddle's phase axis

  [[nodiscard]] std::byte*& operator[](Buffer buffer) {
    return buffers[static_cast<std::size_t>(buffer)];
  }
  [[nodiscard]] std::byte* address(Location location, Precision precision) const {
    return buffers[static_cast<std::size_t>(location.buffer)] +
           real_size(precision) * location.offset;
  }
};

// Runs programs on one GPU. It holds on to their cuFFT plans.
class ProgramRunner {
 public:
  explicit ProgramRunner(Gpu& gpu) : gpu_(&gpu) {}

  // Gets the program's plans, and returns the work area that they need.
  Bytes prepare(const Program& program);
  void enqueue(const Program& program, Precision precision, const Bindings& bindings,
               Stream& stream) const;

 private:
  Gpu* gpu_;
  std::map<FftShape, std::shared_ptr<Fft>> ffts_;
};

}  // namespace fftlift
