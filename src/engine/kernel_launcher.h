#pragma once

#include "engine/gpu.h"
#include "planner/kernel_list.h"

namespace fftlift {

// The device memory behind a KernelList's buffers.
struct Bindings {
  std::array<std::byte*, buffer_count> buffers{};
  std::byte* work = nullptr;
  Index first_phase = 0;  // the tile's place along a twiddle's phase axis

  [[nodiscard]] std::byte*& operator[](Buffer buffer) {
    return buffers[std::to_underlying(buffer)];
  }
  [[nodiscard]] std::byte* address(Location location, Precision precision) const {
    return buffers[static_cast<std::size_t>(location.buffer)] +
           real_size(precision) * location.offset;
  }
};

// Queues kernel lists on one GPU, for one execution, and holds their cuFFT plans meanwhile.
class KernelLauncher {
 public:
  explicit KernelLauncher(Gpu& gpu) : gpu_(&gpu) {}

  // Gets the list's plans, and returns the work area that they need.
  Bytes prepare(const KernelList& list);
  void enqueue(const KernelList& list, Precision precision, const Bindings& bindings,
               Stream& stream) const;

 private:
  Gpu* gpu_;
  std::map<FftShape, std::shared_ptr<Fft>> ffts_;
};

// Multiplies each of the dense complex rows by the weights, in place.
Pointwise weighting(Precision precision, Filter filter, std::byte* rows, const std::byte* weights);

}  // namespace fftlift
