#include "transfer/pipeline_runner.h"

#include <algorithm>
#include <exception>

#include "core/link.h"
#include "transfer/chunk_queue.h"

namespace fftlift {
namespace {

constexpr Bytes largest_chunk = staging_block_size / 2;  // so that one block serves both directions
constexpr Index most_slots = 16;

template <class Value>
void add_once(std::vector<Value>& values, Value value) {
  if (!std::ranges::contains(values, value)) values.push_back(value);
}

struct Totals {
  Bytes total;
  Bytes staged;
  std::vector<const DeviceInfo*> gpus;
  std::vector<Stream*> streams;
  bool ends_in_slots = true;  // so the last chunk's arrival shows that all work is done
};

Totals totals_of(const Pipeline& pipeline) {
  Totals totals;
  for (const TileCopies& tile : pipeline.tiles) {
    if (tile.downloads.empty() || std::ranges::any_of(tile.downloads, &BoxCopy::direct)) {
      totals.ends_in_slots = false;
    }
    for (const Side side : both_sides) {
      for (const BoxCopy& copy : tile.on(side)) {
        totals.total += copy.box->bytes();
        if (!copy.direct) totals.staged += copy.box->bytes();
        add_once(totals.gpus, copy.gpu);
        add_once(totals.streams, copy.link);
        add_once(totals.streams, copy.stream);
      }
    }
  }
  return totals;
}

// Each chunk costs about 5 us of CUDA's calls, and the link idles while the first is filled.
Chunking chunking_for(const Totals& totals, int threads) {
  const Bytes share = totals.staged / (16 * std::max<Index>(std::ssize(totals.gpus), 1));
  const Bytes chunk = std::clamp(round_up(share, smallest_chunk), smallest_chunk, largest_chunk);
  // A slot should have left the cores' own caches before DMA comes back to it.
  return {chunk, round_up(chunk / (Index{4} * threads), 16_KiB),
          std::min(Index{2} * threads, most_slots)};
}

// One pipeline under way. All threads copy, and the leader alone calls the device: CUDA takes its
// calls one at a time anyway.
class PipelineRun {
 public:
  PipelineRun(const Pipeline& pipeline, const Totals& totals, Chunking chunking,
              StagingPool& staging)
      : progress_{pipeline, std::vector<TileProgress::Tile>(pipeline.tiles.size())} {
    for (const DeviceInfo* gpu : totals.gpus) {
      for (const Side side : both_sides) queues_.emplace_back(*gpu, side, chunking, progress_);
    }
    if (totals.staged > Bytes{}) assign_slots(staging, chunking);
  }

  void lead() {
    attempt([&] {
      step_unless_busy();
      if (progress_.pipeline.prepare) progress_.pipeline.prepare();
      prepared_ = true;
      std::vector<ChunkQueue::Cursor> cursors(queues_.size());
      for (bool is_done = launch_ready_work(); !is_done && !failed_;) {
        // While there is copying to do, a finished chunk is the only reason to call the device.
        wait_until([&] {
          const bool worked = work(cursors, any_node, true);
          if (!worked || (has_changes_ && has_changes_.exchange(false)))
            is_done = launch_ready_work();
          return worked || is_done || failed_;
        });
      }
    });
    is_over_ = true;
  }

  void help(int node) {
    attempt([&] {
      std::vector<ChunkQueue::Cursor> cursors(queues_.size());
      while (!is_over_ && !failed_) {
        wait_until([&] {
          // The leader may be a long time making cuFFT's plans.
          if (!prepared_ && progress_.pipeline.prepare) step_unless_busy();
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
  void assign_slots(StagingPool& staging, Chunking chunking) {
    const Bytes slot = chunking.chunk;
    const bool shared = progress_.tiles.size() == 1;
    std::vector<int> nodes;
    Index slots = 0;
    for (const ChunkQueue& queue : queues_) {
      if (queue.side() == Side::in) nodes.push_back(queue.gpu().numa_node);
      slots = std::max(slots, std::min(queue.staged_chunks(), chunking.slots));
    }
    blocks_ = staging.take(nodes, divide_up(slots * (shared ? 1 : 2), staging_block_size / slot));
    slots_.resize(queues_.size());
    for (std::size_t i = 0; i < queues_.size(); ++i) {
      queues_[i].use(slots_[shared ? i / 2 * 2 : i]);
    }
    for (std::size_t gpu = 0; gpu < blocks_.size(); ++gpu) {
      for (std::size_t assigned = 0; const StagingPool::Lease& block : blocks_[gpu]) {
        for (Bytes first; first + slot <= staging_block_size; first += slot) {
          slots_[2 * gpu + (shared ? 0 : assigned++ % 2)].push_back(block->pages.data() + first);
        }
      }
    }
  }

  // True once the pipeline needs no more calls.
  bool launch_ready_work() {
    const TransferLock lock(calling_device_);
    while (!failed_ && step()) continue;
    return progress_.launched == progress_.tiles.size() &&
           std::ranges::all_of(queues_, &ChunkQueue::is_done);
  }

  void step_unless_busy() {
    if (!calling_device_.native.try_lock()) return;
    const TransferLock lock(calling_device_, std::adopt_lock);
    // A failure must be known before the next thread takes the lock.
    if (!failed_) attempt([&] { step(); });
  }

  bool step() {
    bool moved = false;
    for (const Side side : both_sides) {
      for (ChunkQueue& queue : queues_) {
        if (queue.side() == side && queue.advance()) moved = true;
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
    if (progress_.pipeline.compute) progress_.pipeline.compute(tile);
    ++progress_.launched;
    return true;
  }

  // Copies a piece for each queue of this NUMA node, or else touches a chunk.
  bool work(std::vector<ChunkQueue::Cursor>& cursors, int node, bool leads) {
    const auto is_near = [&](const ChunkQueue& queue) {
      return node == any_node || queue.gpu().numa_node == node;
    };
    bool worked = false;
    for (std::size_t i = 0; i < queues_.size(); ++i) {
      if (!is_near(queues_[i])) continue;
      const auto copied = queues_[i].copy_piece(cursors[i]);
      if (copied == ChunkQueue::Copied::chunk) has_changes_ = true;
      worked = worked || copied != ChunkQueue::Copied::nothing;
    }
    if (worked) return true;
    const bool touched = std::ranges::any_of(
        queues_, [&](ChunkQueue& queue) { return is_near(queue) && queue.touch_chunk(leads); });
    if (touched) has_changes_ = true;
    return touched;
  }

  // The leader keeps writing to this, so it comes first, far from the flags that the helpers poll.
  Mutex<level::transfer> calling_device_;
  TileProgress progress_;
  std::vector<std::vector<StagingPool::Lease>> blocks_;
  std::vector<ChunkQueue::Slots> slots_;
  std::deque<ChunkQueue> queues_;  // up and down for each GPU
  std::exception_ptr error_;
  std::atomic<bool> has_changes_{false};
  std::atomic<bool> prepared_{false};
  std::atomic<bool> is_over_{false};
  std::atomic<bool> failed_{false};
};

}  // namespace

void PipelineRunner::run(const Pipeline& pipeline) {
  const Totals totals = totals_of(pipeline);
  const auto threads = static_cast<int>(
      std::clamp<Index>(totals.staged / smallest_chunk, 1, copy_threads_.threads()));
  PipelineRun running(pipeline, totals, chunking_for(totals, threads), staging_);
  copy_threads_.run(
      threads - 1, [&] { running.lead(); },
      [&](int node) { running.help(spans_nodes_ ? node : any_node); });
  if (running.failed() || !totals.ends_in_slots) {
    for (Stream* stream : totals.streams) running.attempt([&] { stream->synchronize(); });
  }
  running.rethrow();
  count_traffic(totals.total);
}

}  // namespace fftlift
