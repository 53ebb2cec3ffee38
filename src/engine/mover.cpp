#include "engine/mover.h"

#include <algorithm>
#include <exception>

#include "engine/conveyor.h"
#include "routing/gpu_model.h"

namespace fftlift {
namespace {

constexpr Bytes largest_chunk = bay_size / 2;  // so that one bay serves both directions
constexpr Index most_slots = 16;

template <class Value>
void add_once(std::vector<Value>& values, Value value) {
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

struct Census {
  Bytes total;
  Bytes staged;
  std::vector<const Gpu*> gpus;
  std::vector<Stream*> streams;
  bool ends_in_slots = true;  // so the last chunk's arrival shows that all work is done
};

Census census_of(const Trip& trip) {
  Census census;
  for (const TileMoves& tile : trip.tiles) {
    if (tile.downloads.empty() || std::ranges::any_of(tile.downloads, &Move::direct)) {
      census.ends_in_slots = false;
    }
    for (const Side side : both_sides) {
      for (const Move& move : tile.on(side)) {
        census.total += move.box->bytes();
        if (!move.direct) census.staged += move.box->bytes();
        add_once(census.gpus, move.gpu);
        add_once(census.streams, move.link);
        add_once(census.streams, move.stream);
      }
    }
  }
  return census;
}

// Each chunk costs about 5 us of CUDA's calls, and the link idles while the first is filled.
Chunking chunking_for(const Census& census, int threads) {
  const Bytes share = census.staged / (16 * std::max<Index>(std::ssize(census.gpus), 1));
  const Bytes chunk = std::clamp(round_up(share, smallest_chunk), smallest_chunk, largest_chunk);
  // A slot should have left the cores' own caches before DMA comes back to it.
  return {chunk, round_up(chunk / (Index{4} * threads), 16_KiB),
          std::min(Index{2} * threads, most_slots)};
}

// One trip under way. All threads copy, and the leader alone calls the device: CUDA takes its
// calls one at a time anyway.
class Journey {
 public:
  Journey(const Trip& trip, const Census& census, Chunking chunking, Staging& staging)
      : progress_{trip, std::vector<TileProgress::Tile>(trip.tiles.size())} {
    for (const Gpu* gpu : census.gpus) {
      for (const Side side : both_sides) conveyors_.emplace_back(*gpu, side, chunking, progress_);
    }
    if (census.staged > Bytes{}) deal_slots(staging, chunking);
  }

  void lead() {
    attempt([&] {
      step_unless_busy();
      if (progress_.trip.prepare) progress_.trip.prepare();
      prepared_ = true;
      std::vector<Conveyor::Cursor> cursors(conveyors_.size());
      for (bool is_done = pump(); !is_done && !failed_;) {
        // While there is copying to do, a finished chunk is the only news worth a call.
        wait_until([&] {
          const bool worked = work(cursors, any_node, true);
          if (!worked || (has_news_ && has_news_.exchange(false))) is_done = pump();
          return worked || is_done || failed_;
        });
      }
    });
    is_over_ = true;
  }

  void help(int node) {
    attempt([&] {
      std::vector<Conveyor::Cursor> cursors(conveyors_.size());
      while (!is_over_ && !failed_) {
        wait_until([&] {
          // The leader may be a long time making cuFFT's plans.
          if (!prepared_ && progress_.trip.prepare) step_unless_busy();
          return work(cursors, node, false) || is_over_ || failed_;
        });
      }
    });
  }

  template <class Work>
  void attempt(Work work) noexcept {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  // A single tile's directions take turns, and so can share their slots.
  void deal_slots(Staging& staging, Chunking chunking) {
    const Bytes slot = chunking.chunk;
    const bool shared = progress_.tiles.size() == 1;
    std::vector<int> nodes;
    Index slots = 0;
    for (const Conveyor& conveyor : conveyors_) {
      if (conveyor.side() == Side::in) nodes.push_back(conveyor.gpu().info().numa_node);
      slots = std::max(slots, std::min(conveyor.staged_chunks(), chunking.slots));
    }
    bays_ = staging.take(nodes, divide_up(slots * (shared ? 1 : 2), bay_size / slot));
    slots_.resize(conveyors_.size());
    for (std::size_t i = 0; i < conveyors_.size(); ++i) {
      conveyors_[i].use(slots_[shared ? i / 2 * 2 : i]);
    }
    for (std::size_t gpu = 0; gpu < bays_.size(); ++gpu) {
      for (std::size_t dealt = 0; const Staging::Lease& bay : bays_[gpu]) {
        for (Bytes first; first + slot <= bay_size; first += slot) {
          slots_[2 * gpu + (shared ? 0 : dealt++ % 2)].push_back(bay->pages.data() + first);
        }
      }
    }
  }

  // True once the trip needs no more calls.
  bool pump() {
    const TransferLock lock(pumping_);
    while (!failed_ && step()) continue;
    return progress_.launched == progress_.tiles.size() &&
           std::ranges::all_of(conveyors_, &Conveyor::is_done);
  }

  void step_unless_busy() {
    if (!pumping_.native.try_lock()) return;
    const TransferLock lock(pumping_, std::adopt_lock);
    // A failure must be known before the next thread takes the lock.
    if (!failed_) attempt([&] { step(); });
  }

  bool step() {
    bool moved = false;
    for (const Side side : both_sides) {
      for (Conveyor& conveyor : conveyors_) {
        if (conveyor.side() == side && conveyor.advance()) moved = true;
      }
      if (side == Side::in && launch_next()) moved = true;
    }
    return moved;
  }

  bool launch_next() {
    const std::size_t tile = progress_.launched;
    if (!prepared_ || tile == progress_.tiles.size() || progress_.tiles[tile].unsent_uploads > 0 ||
        !progress_.lane_is_free(tile)) {
      return false;
    }
    if (progress_.trip.compute) progress_.trip.compute(tile);
    ++progress_.launched;
    return true;
  }

  // Copies a piece for each conveyor of this NUMA node, or else touches a chunk.
  bool work(std::vector<Conveyor::Cursor>& cursors, int node, bool leads) {
    const auto is_near = [&](const Conveyor& conveyor) {
      return node == any_node || conveyor.gpu().info().numa_node == node;
    };
    bool worked = false;
    for (std::size_t i = 0; i < conveyors_.size(); ++i) {
      if (!is_near(conveyors_[i])) continue;
      const auto copied = conveyors_[i].copy_piece(cursors[i]);
      if (copied == Conveyor::Copied::chunk) has_news_ = true;
      worked = worked || copied != Conveyor::Copied::nothing;
    }
    if (worked) return true;
    const bool touched = std::ranges::any_of(conveyors_, [&](Conveyor& conveyor) {
      return is_near(conveyor) && conveyor.touch_chunk(leads);
    });
    if (touched) has_news_ = true;
    return touched;
  }

  // The leader keeps writing to this, so it comes first, far from the flags that the helpers poll.
  Mutex<level::transfer> pumping_;
  TileProgress progress_;
  std::vector<std::vector<Staging::Lease>> bays_;
  std::vector<Conveyor::Slots> slots_;
  std::deque<Conveyor> conveyors_;  // up and down for each GPU
  std::exception_ptr error_;
  std::atomic<bool> has_news_{false};
  std::atomic<bool> prepared_{false};
  std::atomic<bool> is_over_{false};
  std::atomic<bool> failed_{false};
};

}  // namespace

void Mover::run(const Trip& trip) {
  const Census census = census_of(trip);
  const auto threads =
      static_cast<int>(std::clamp<Index>(census.staged / smallest_chunk, 1, crew_.threads()));
  Journey journey(trip, census, chunking_for(census, threads), staging_);
  crew_.run(
      threads - 1, [&] { journey.lead(); },
      [&](int node) { journey.help(spans_nodes_ ? node : any_node); });
  if (journey.failed() || !census.ends_in_slots) {
    for (Stream* stream : census.streams) journey.attempt([&] { stream->synchronize(); });
  }
  journey.rethrow();
  traffic_ += census.total.count;
}

}  // namespace fftlift
