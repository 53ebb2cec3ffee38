#include "engine/workspace.h"

namespace fftlift {

Stream& Workspace::stream(Index gpu, Index lane) {
  auto& lanes = parts_[static_cast<std::size_t>(gpu)].lanes;
  while (std::ssize(lanes) <= lane) lanes.push_back(this->gpu(gpu).stream());
  return *lanes[static_cast<std::size_t>(lane)];
}

Stream& Workspace::link(Index gpu, Side side) {
  auto& link = parts_[static_cast<std::size_t>(gpu)].links[std::to_underlying(side)];
  if (!link) link = this->gpu(gpu).stream();
  return *link;
}

std::byte* Workspace::reserve(Index gpu, Area area, Bytes bytes) {
  Memory& memory = parts_[static_cast<std::size_t>(gpu)].areas[std::to_underlying(area)];
  if (bytes > memory.size) {
    if (memory.block) synchronize();
    memory = {};
    // The pool's block may be far larger than is needed, and must not be kept from it for long.
    memory = {
        life_ == Life::one_execute ? this->gpu(gpu).borrow(bytes) : this->gpu(gpu).reserve(bytes),
        bytes};
  }
  return address(gpu, area);
}

std::byte* Workspace::address(Index gpu, Area area) const {
  const Gpu::Block& block =
      parts_[static_cast<std::size_t>(gpu)].areas[std::to_underlying(area)].block;
  return block ? block->data() : nullptr;
}

void Workspace::synchronize() const {
  for (const Part& part : parts_) {
    for (const auto& stream : part.lanes) stream->synchronize();
  }
}

void Workspace::drain() const noexcept {
  for (const Part& part : parts_) {
    for (const auto& stream : part.lanes) fftlift::drain(*stream);
    for (const auto& stream : part.links) {
      if (stream) fftlift::drain(*stream);
    }
  }
}

}  // namespace fftlift
