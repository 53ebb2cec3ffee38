// cuFFT and cufftXt plans.
#pragma once

#include <cufftXt.h>

#include <mutex>

#include "cuda/context.h"

namespace fftlift::cuda {

// A plan that leaves its work area to the caller.
class CufftPlan : public Resource {
 public:
  CufftPlan(std::vector<const Context*> contexts, const FftShape& shape);
  ~CufftPlan() override { destroy(); }

  [[nodiscard]] cufftHandle handle() const { return handle_; }
  [[nodiscard]] Bytes work_size() const { return work_size_; }
  [[nodiscard]] const std::vector<const Context*>& contexts() const { return contexts_; }

 private:
  cufftResult make(const FftShape& shape);
  void destroy() noexcept;

  std::vector<const Context*> contexts_;
  cufftHandle handle_ = 0;
  Bytes work_size_;
};

class CudaFft final : public Fft {
 public:
  CudaFft(const Context& context, const FftShape& shape) : plan_({&context}, shape) {}

  [[nodiscard]] Bytes work_size() const override { return plan_.work_size(); }
  void enqueue(Direction direction, std::byte* from, std::byte* to, std::byte* work,
               cudaStream_t stream);

 private:
  CufftPlan plan_;
  std::mutex mutex_;  // the stream and the work area are the plan's state until the work is queued
};

class CudaShardedFft final : public ShardedFft {
 public:
  CudaShardedFft(std::vector<const Context*> contexts, const FftShape& shape);

  [[nodiscard]] Bytes work_size() const override { return plan_.work_size(); }
  [[nodiscard]] StringOrder string_order() const override { return strings_; }
  void execute(std::span<std::byte* const> shards, std::span<std::byte* const> work, Order order,
               Direction direction) override;

 private:
  CufftPlan plan_;
  FftShape shape_;
  StringOrder strings_;
};

}  // namespace fftlift::cuda
