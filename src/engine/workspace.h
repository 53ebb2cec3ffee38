#pragma once

#include "engine/gpu.h"
#include "transfer/pipeline.h"

namespace fftlift {

// Owns the streams and the scratch memory that executions use on each GPU, and takes each at its
// first use. One thread at a time may use it. No work may be pending when it is destroyed.
class Workspace {
 public:
  enum class Area : std::uint8_t { data, work, filter };
  enum class Life : std::uint8_t { one_execute, many_executes };

  Workspace(const Gpus& gpus, Life life) : gpus_(gpus), life_(life), parts_(gpus.size()) {}

  [[nodiscard]] Index size() const { return std::ssize(parts_); }
  [[nodiscard]] Gpu& gpu(Index index) const { return *gpus_[static_cast<std::size_t>(index)]; }
  Stream& stream(Index gpu, Index lane = 0);
  // For one direction's copies, where lanes overlap.
  Stream& link(Index gpu, Side side);
  // On the GPU's first stream.
  BoxCopy staged_copy(Index gpu, const std::byte* host, const HostBox& box, std::byte* device) {
    return {const_cast<std::byte*>(host), &box, device, &this->gpu(gpu).info(), &stream(gpu)};
  }

  // An area only grows, so that a loop allocates nothing after its first turn. If it does grow, its
  // contents and its address are lost.
  std::byte* reserve(Index gpu, Area area, Bytes bytes);
  [[nodiscard]] std::byte* address(Index gpu, Area area) const;

  void synchronize() const;
  // The same, for cleaning up.
  void drain() const noexcept;

 private:
  struct Memory {
    Gpu::Block block;
    Bytes size;
  };
  struct Part {
    std::array<Memory, 3> areas{};
    std::vector<Gpu::StreamLease> lanes{};
    std::array<Gpu::StreamLease, 2> links{};
  };

  const Gpus& gpus_;
  Life life_;
  std::vector<Part> parts_;
};

}  // namespace fftlift
