#pragma once

#include "core/geometry.h"
#include "engine/workspace.h"
#include "transfer/pipeline_runner.h"

namespace fftlift {

// Owns an array's memory on the first GPUs of a workspace, one shard on each. Work on it goes to
// that workspace's streams, and may still be pending when a call returns. One thread at a time may
// use it, and the streams must be idle when it is destroyed.
class DeviceArray {
 public:
  DeviceArray(Workspace& workspace, const Geometry& geometry, Index shards);

  [[nodiscard]] Workspace& workspace() const { return workspace_; }
  [[nodiscard]] Index shards() const { return std::ssize(shards_); }
  [[nodiscard]] std::byte* data(Index shard) const {
    return shards_[static_cast<std::size_t>(shard)]->data();
  }
  [[nodiscard]] Order order() const { return order_; }
  // False until it is first written, and after a write that failed half-way.
  [[nodiscard]] bool is_valid() const { return is_valid_; }

  void invalidate() { is_valid_ = has_replicas_ = false; }
  // Declares that it holds data, or is about to, in this order.
  void written_in(Order order);

  // Side::in uploads, in natural order. Both return once the copy is done.
  void copy(Side side, std::byte* host, HostAccess access, PipelineRunner& pipelines);
  // Gives every GPU all of the array, until it is next written. This is for small ones.
  void replicate(std::byte* host, PipelineRunner& pipelines);
  [[nodiscard]] bool has_replicas() const { return has_replicas_; }
  [[nodiscard]] std::byte* replica(Index gpu) const {
    return replicas_[static_cast<std::size_t>(gpu)]->data();
  }

  // Takes the memory that `reorder` needs.
  void reserve_exchange();
  // Exchanges data between the GPUs, if it is in the other order.
  void reorder(Order order);

 private:
  Workspace& workspace_;
  Geometry stored_;
  std::vector<Gpu::Block> shards_;
  std::vector<Gpu::Block> replicas_;
  bool has_replicas_ = false;
  Order order_ = Order::natural;
  bool is_valid_ = false;
};

}  // namespace fftlift
