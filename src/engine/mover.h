// Moves tiles up, has them computed, and moves them down, with all three overlapped.
#pragma once

#include "engine/crew.h"
#include "engine/staging.h"
#include "engine/trip.h"

namespace fftlift {

class Mover {
 public:
  Mover(Backend& backend, int threads, const std::vector<int>& nodes)
      : staging_(backend), spans_nodes_(nodes.size() > 1), crew_(threads, nodes) {}

  // Nothing is in flight once this has returned or thrown.
  void run(const Trip& trip);

  [[nodiscard]] Crew& crew() { return crew_; }
  [[nodiscard]] Bytes staging_size() { return staging_.size(); }
  [[nodiscard]] Bytes traffic() const { return {traffic_}; }

 private:
  Staging staging_;
  bool spans_nodes_;
  Crew crew_;
  std::atomic<Index> traffic_{0};
};

}  // namespace fftlift
