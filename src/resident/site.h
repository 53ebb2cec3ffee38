// What resident arrays share on one engine: a stream and some scratch memory on each GPU.
#pragma once

#include "engine/engine.h"

namespace fftlift::resident {

class Site {
 public:
  explicit Site(std::shared_ptr<Engine> engine);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] Index gpus() const { return std::ssize(stations_); }
  [[nodiscard]] Gpu& gpu(Index index) const {
    return *engine_->gpus()[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] Stream& stream(Index index) const {
    return *stations_[static_cast<std::size_t>(index)].stream;
  }
  // It only ever grows, so that a loop allocates nothing after its first turn.
  std::byte* scratch(Index index, Bytes bytes);
  void synchronize() const;

 private:
  struct Station {
    Gpu::StreamLease stream;
    Gpu::Block scratch{};
    Bytes scratch_size{};
  };

  std::shared_ptr<Engine> engine_;
  std::vector<Station> stations_;
};

}  // namespace fftlift::resident
