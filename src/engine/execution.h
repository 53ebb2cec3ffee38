// One attempt to run an itinerary on a call's arrays. It holds all that the attempt needs from
// before its first write to them.
#pragma once

#include "engine/engine.h"
#include "engine/program_runner.h"

namespace fftlift {

class Execution {
 public:
  Execution(Engine& engine, Itinerary& itinerary, const Call& call, const Claim& claim,
            const std::byte* filter);

  // Returns whether every move was direct. If it throws, the input is whole.
  bool run();

 private:
  struct Station {
    Gpu& gpu;
    ProgramRunner runner;
    Gpu::Block data{};
    Gpu::Block work{};
    Gpu::Block filter{};
    std::vector<Gpu::StreamLease> streams{};  // one for each lane
    std::array<Gpu::StreamLease, 2> links{};  // up and down, if lanes overlap
  };
  struct Lane {
    Station* station;
    Stream* stream;
    Bindings bindings;
  };

  void run_passes();
  void make_programs();
  void acquire_buffers();
  void acquire_plans();
  void upload_filter();
  void run_pass(std::size_t index);
  std::vector<Move> moves_of(std::size_t index, std::size_t tile, Index lane_index, Side side);
  void compute(std::size_t index, std::size_t tile, Index lane_index);
  [[nodiscard]] Lane lane(std::size_t pass, Index lane_index, std::size_t part);
  [[nodiscard]] Planes planes(HostArray array) const;
  [[nodiscard]] bool is_pinned(HostArray array) const;
  [[nodiscard]] bool writes_input(const Pass& pass) const;

  Engine& engine_;
  Itinerary& itinerary_;
  const std::vector<Pass>& passes_;
  const Call& call_;
  const Claim& claim_;
  const std::byte* filter_;
  std::vector<Station> stations_;
  std::shared_ptr<ShardedTransform> sharded_;
  std::vector<Bytes> work_sizes_;  // of one lane, for each pass; empty until the plans are made
  Pages scratch_;
  std::atomic<bool> has_overwritten_input_{false};
  bool direct_ = true;
};

}  // namespace fftlift
