#include "engine/gpu.h"

#include <fmt/format.h>

#include "core/text.h"
#include "planner/kernel_list.h"

namespace fftlift {
namespace {

constexpr Bytes usual_plan_size = 1_MiB;
constexpr Bytes plan_cache_size = 256_MiB;

// Only Bluestein's tables grow with the length.
Bytes plan_size(FftShape shape) {
  Bytes size = usual_plan_size;
  shape.batch = 1;
  for (const Index length : std::vector(shape.lengths)) {
    shape.lengths = {length};
    size += expected_work_size(shape) - shape.complex_bytes();
  }
  return size;
}

}  // namespace

Gpu::Gpu(Backend& backend, DeviceId id, DeviceInfo info, Bytes bound)
    : backend_(backend),
      id_(id),
      info_(std::move(info)),
      bound_(bound),
      ffts_(std::max(plan_cache_size, bound / 32).count) {}

Gpu::Block Gpu::borrow(Bytes bytes) {
  if (bytes == Bytes{}) return nullptr;
  const LeafLock lock(mutex_);
  std::unique_ptr<DeviceMemory> memory;
  if (const auto idle = idle_blocks_.lower_bound(bytes); idle != idle_blocks_.end()) {
    bytes = idle->first;
    memory = std::move(idle_blocks_.extract(idle).mapped());
  } else {
    // The new block will serve their uses too, so the pool stays as large as its largest need.
    drop_idle_blocks();
    memory = allocate(bytes);
  }
  return {memory.release(), [this, bytes](DeviceMemory* returned) {
            const LeafLock returning(mutex_);
            idle_blocks_.emplace(bytes, returned);
          }};
}

Gpu::Block Gpu::reserve(Bytes bytes) {
  if (bytes == Bytes{}) return nullptr;
  const LeafLock lock(mutex_);
  drop_idle_blocks();
  return {allocate(bytes).release(), [this, bytes](DeviceMemory* returned) {
            const LeafLock returning(mutex_);
            delete returned;
            allocated_ -= bytes;
          }};
}

Gpu::SharedBlock Gpu::reserve_shared(Bytes bytes, Index ranks) {
  const Bytes own = bytes / ranks;
  const LeafLock lock(mutex_);
  drop_idle_blocks();
  expect_room(own);
  auto memory = backend_.allocate_shared(id_, bytes);
  for_other_ranks_ += bytes - own;
  count_allocation(own);
  return {memory.release(), [this, bytes, own](SharedMemory* returned) {
            const LeafLock returning(mutex_);
            delete returned;
            allocated_ -= own;
            for_other_ranks_ -= bytes - own;
          }};
}

Gpu::StreamLease Gpu::stream() {
  const LeafLock lock(mutex_);
  if (idle_streams_.empty()) idle_streams_.push_back(backend_.make_stream(id_));
  StreamLease lease(idle_streams_.back().release(), [this](Stream* returned) {
    const LeafLock returning(mutex_);
    idle_streams_.emplace_back(returned);
  });
  idle_streams_.pop_back();
  return lease;
}

std::shared_ptr<Fft> Gpu::fft(const FftShape& shape) {
  return ffts_.get(shape, [&] { return backend_.make_fft(id_, shape); }, plan_size(shape).count);
}

void Gpu::free_idle_memory() {
  const LeafLock lock(mutex_);
  drop_idle_blocks();
}

Bytes Gpu::available() {
  const LeafLock lock(mutex_);
  return std::min(bound_ - allocated_, backend_.free_memory(id_));
}

Bytes Gpu::peak() {
  const LeafLock lock(mutex_);
  return peak_;
}

Index Gpu::allocations() {
  const LeafLock lock(mutex_);
  return allocations_;
}

std::unique_ptr<DeviceMemory> Gpu::allocate(Bytes bytes) {
  expect_room(bytes);
  auto memory = backend_.allocate(id_, bytes);
  count_allocation(bytes);
  return memory;
}

void Gpu::expect_room(Bytes bytes) const {
  if (allocated_ + bytes <= bound_) return;
  throw DeviceError(DeviceError::Cause::no_memory,
                    fmt::format("{} more would pass the {} allowed on GPU {}", to_text(bytes),
                                to_text(bound_), static_cast<int>(id_)));
}

void Gpu::count_allocation(Bytes bytes) {
  allocated_ += bytes;
  peak_ = std::max(peak_, allocated_ + for_other_ranks_);
  ++allocations_;
}

void Gpu::drop_idle_blocks() {
  for (const auto& [bytes, memory] : idle_blocks_) allocated_ -= bytes;
  idle_blocks_.clear();
}

void drain(Stream& stream) noexcept {
  try {
    stream.synchronize();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace fftlift
