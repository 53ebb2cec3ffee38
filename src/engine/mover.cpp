#include "engine/mover.h"

#include <sys/mman.h>

#include <exception>

#include "core/threads.h"
#include "engine/tasks.h"

namespace fftlift {
namespace {

// CUDA takes its calls one at a time, and each chunk costs about 5 us of them.
constexpr Bytes smallest_chunk = 256_KiB;

void copy_directly(const Move& move, Side side) {
  const HostBox& box = *move.box;
  const BoxAxis row = box.outer.empty() ? BoxAxis{1, box.run} : box.outer.front();
  for (Index run = 0, runs = box.bytes() / box.run; run < runs; run += row.length) {
    std::byte* host = move.host + box.offset_of_run(run);
    std::byte* device = move.device + box.run * run;
    move.stream->copy(side == Side::in
                          ? Copy{device, host, box.run, row.length, box.run, row.stride}
                          : Copy{host, device, box.run, row.length, row.stride, box.run});
  }
}

// What the threads of one trip share.
class Progress {
 public:
  struct Tile {
    std::atomic<Index> uploads_left{0};
    std::atomic<Index> downloads_left{0};
    std::atomic<bool> launched{false};
  };

  Progress(const Trip& trip, const Chunking& chunking)
      : trip_(trip),
        tasks_(list_tasks(trip, chunking)),
        taken_(tasks_.size()),
        tiles_(trip.tiles.size()) {
    for (const Task& task : tasks_) {
      if (task.type == Task::Type::upload) ++tiles_[task.tile].uploads_left;
      if (task.type == Task::Type::download) ++tiles_[task.tile].downloads_left;
    }
  }

  [[nodiscard]] const Trip& trip() const { return trip_; }
  [[nodiscard]] Tile& tile(const Task& task) { return tiles_[task.tile]; }
  [[nodiscard]] bool failed() const { return failed_; }

  // The first task from `cursor` on that nobody has taken and that suits this NUMA node.
  const Task* take(std::size_t& cursor, int node) {
    for (; cursor < tasks_.size() && !failed_; ++cursor) {
      const Move* move = tasks_[cursor].move;
      if (node != any_node && move != nullptr && move->gpu->info().numa_node != node) continue;
      if (!taken_[cursor] && !taken_[cursor].exchange(true)) return &tasks_[cursor];
    }
    return nullptr;
  }

  [[nodiscard]] bool is_ready(const Task& task) {
    switch (task.type) {
      case Task::Type::upload: return lane_is_free(task.tile);
      case Task::Type::touch: return true;
      case Task::Type::launch:
        return prepared_ && tile(task).uploads_left == 0 && lane_is_free(task.tile);
      case Task::Type::download: return tile(task).launched;
    }
    return false;
  }

  void prepare() {
    if (trip_.prepare) trip_.prepare();
    prepared_ = true;
  }

  template <class Work>
  void attempt(Work work) noexcept {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  bool lane_is_free(std::size_t tile) {
    const auto lanes = static_cast<std::size_t>(trip_.lanes);
    return tile < lanes ||
           (tiles_[tile - lanes].launched && tiles_[tile - lanes].downloads_left == 0);
  }

  const Trip& trip_;
  std::vector<Task> tasks_;
  std::vector<std::atomic<bool>> taken_;
  std::vector<Tile> tiles_;
  std::atomic<bool> prepared_{false};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

// One thread's part in a trip. It needs no bay if every move is direct.
class Hand {
 public:
  Hand(Progress& progress, Bay* bay) : progress_(progress), bay_(bay) {}
  Hand(const Hand&) = delete;
  Hand& operator=(const Hand&) = delete;
  ~Hand() {
    for (const Slot& slot : slots_) {
      if (slot.task != nullptr) drain(*slot.stream);
    }
  }

  void work(int node) {
    std::size_t cursor = 0;
    while (const Task* task = progress_.take(cursor, node)) {
      // What it waits for may be in one of our own slots.
      while (!progress_.is_ready(*task) && finish_oldest()) continue;
      wait_until([&] { return progress_.is_ready(*task) || progress_.failed(); });
      if (progress_.failed()) return;
      switch (task->type) {
        case Task::Type::touch: touch(*task); break;
        case Task::Type::launch: launch(*task); break;
        default: start_chunk(*task);
      }
    }
    while (!progress_.failed() && finish_oldest()) continue;
  }

 private:
  struct Slot {
    const Task* task = nullptr;  // in flight
    Stream* stream = nullptr;
  };

  static void touch(const Task& task) {
    const AddressRange pages = pages_of(
        AddressRange::of(task.move->host + task.move->box->offset + task.first, task.bytes));
    madvise(pages.data(), pages.bytes().size(), MADV_POPULATE_WRITE);
  }

  void launch(const Task& task) {
    const Trip& trip = progress_.trip();
    const TileMoves& moves = trip.tiles[task.tile];
    for (const Move& move : moves.uploads) {
      if (move.direct) copy_directly(move, Side::in);
    }
    if (trip.compute) trip.compute(static_cast<Index>(task.tile));
    for (const Move& move : moves.downloads) {
      const bool first_write = move.direct && trip.has_written != nullptr && !*trip.has_written;
      // With a single lane nothing else can go on, and waiting once spares each chunk the wait.
      if (first_write || (!move.direct && trip.lanes == 1)) move.stream->synchronize();
      if (first_write) *trip.has_written = true;
      if (move.direct) copy_directly(move, Side::out);
    }
    progress_.tile(task).launched = true;
  }

  void start_chunk(const Task& task) {
    if (slots_[next_].task != nullptr) finish_oldest();
    const Trip& trip = progress_.trip();
    const Move& move = *task.move;
    std::byte* pinned = bay_->slot(static_cast<Index>(next_));
    Stream& stream = bay_->stream(static_cast<Index>(next_), *move.gpu);
    slots_[next_] = {&task, &stream};
    next_ = (next_ + 1) % slots_.size();
    if (task.type == Task::Type::upload) {
      gather(*move.box, move.host, task.first, task.bytes, pinned);
      if (const Index before = static_cast<Index>(task.tile) - trip.lanes; before >= 0) {
        const auto& leaving = trip.tiles[static_cast<std::size_t>(before)].downloads;
        if (std::ranges::any_of(leaving, &Move::direct)) stream.follow(*move.stream);
      }
      stream.copy({move.device + task.first, pinned, task.bytes});
    } else {
      if (trip.lanes > 1) stream.follow(*move.stream);
      stream.copy({pinned, move.device + task.first, task.bytes});
    }
  }

  bool finish_oldest() {
    for (std::size_t age = 0; age < slots_.size(); ++age) {
      const std::size_t index = (next_ + age) % slots_.size();
      if (slots_[index].task == nullptr) continue;
      slots_[index].stream->synchronize();
      const Task& task = *std::exchange(slots_[index].task, nullptr);
      if (task.type == Task::Type::upload) {
        --progress_.tile(task).uploads_left;
        return true;
      }
      if (auto* has_written = progress_.trip().has_written) *has_written = true;
      // The lane is free as soon as its data is in the slot.
      --progress_.tile(task).downloads_left;
      scatter(*task.move->box, task.move->host, task.first, task.bytes,
              bay_->slot(static_cast<Index>(index)));
      return true;
    }
    return false;
  }

  Progress& progress_;
  Bay* bay_;
  std::array<Slot, slots_per_bay> slots_{};
  std::size_t next_ = 0;
};

struct Census {
  Bytes total;
  Bytes staged;
  Bytes largest_staged_tile;
  std::vector<Stream*> streams;
  bool ends_in_slots = true;  // so the last chunk's arrival shows that all work is done
};

Census census_of(const Trip& trip) {
  Census census;
  for (const TileMoves& tile : trip.tiles) {
    if (tile.downloads.empty() || std::ranges::any_of(tile.downloads, &Move::direct)) {
      census.ends_in_slots = false;
    }
    for (const auto* moves : {&tile.uploads, &tile.downloads}) {
      Bytes staged;
      for (const Move& move : *moves) {
        census.total += move.box->bytes();
        if (!move.direct) staged += move.box->bytes();
        if (std::ranges::count(census.streams, move.stream) == 0) {
          census.streams.push_back(move.stream);
        }
      }
      census.staged += staged;
      census.largest_staged_tile = std::max(census.largest_staged_tile, staged);
    }
  }
  return census;
}

Chunking chunking_for(const Trip& trip, const Census& census, int most_threads) {
  const auto threads =
      static_cast<int>(std::clamp<Index>(census.staged / (smallest_chunk * 2), 1, most_threads));
  if (trip.tiles.size() == 1) return {smallest_chunk, slot_size, threads};
  // The lanes must hold more than all threads' slots do, or threads would wait for each other.
  const Bytes share = census.largest_staged_tile * trip.lanes / (slots_per_bay * threads);
  const Bytes chunk = std::clamp(round_up(share, smallest_chunk), smallest_chunk, slot_size);
  return {chunk, chunk, threads};
}

}  // namespace

void Mover::run(const Trip& trip) {
  const Census census = census_of(trip);
  const Chunking chunking = chunking_for(trip, census, crew_.threads());
  Progress progress(trip, chunking);

  const auto lead = [&] {
    progress.attempt([&] {
      const Staging::Lease bay = census.staged > Bytes{} ? staging_.take(any_node) : nullptr;
      progress.prepare();
      Hand(progress, bay.get()).work(any_node);
    });
  };
  const auto help = [&](int node) {
    if (const Staging::Lease bay = staging_.try_take(node)) {
      progress.attempt([&] { Hand(progress, bay.get()).work(spans_nodes_ ? node : any_node); });
    }
  };
  crew_.run(chunking.threads - 1, lead, help);
  if (progress.failed() || !census.ends_in_slots) {
    for (Stream* stream : census.streams) progress.attempt([&] { stream->synchronize(); });
  }
  progress.rethrow();
  traffic_ += census.total.count;
}

}  // namespace fftlift
