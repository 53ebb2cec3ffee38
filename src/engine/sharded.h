// One transform over all GPUs, with FFTW's meaning.
#pragma once

#include <atomic>

#include "engine/gpu.h"
#include "planner/kernel_list.h"

namespace fftlift {

struct ShardMemory {
  std::byte* data = nullptr;
  std::byte* work = nullptr;
  Stream* stream = nullptr;  // whose work comes first
};

// Owns a cufftXt plan. Any thread may run it, and they take turns.
class ShardedTransform {
 public:
  ShardedTransform(Backend& backend, const Gpus& gpus, const FftShape& shape,
                   std::atomic<Index>& counter);

  [[nodiscard]] Bytes work_size() const { return work_size_; }
  [[nodiscard]] StringOrder string_order() const { return fft_->string_order(); }

  // Returns when the result, in the other Order, is there.
  void run(std::span<const ShardMemory> shards, Order order, Direction direction);

 private:
  void repair_planes(std::span<const ShardMemory> shards) const;

  FftShape shape_;
  std::unique_ptr<ShardedFft> fft_;
  std::vector<std::optional<PlaneRepair>> repairs_;
  Bytes work_size_;
  std::atomic<Index>& counter_;
  LeafMutex mutex_;
};

}  // namespace fftlift
