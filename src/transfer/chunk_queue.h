// What crosses one GPU's link in one direction, as a queue of chunks.
#pragma once

#include <deque>
#include <optional>

#include "transfer/pipeline.h"

namespace fftlift {

// How far a pipeline's tiles are. Only the thread that calls the device uses it.
struct TileProgress {
  struct Tile {
    Index unsent_uploads = 0;
    Index unfinished_downloads = 0;
  };

  const Pipeline& pipeline;
  std::vector<Tile> tiles;
  std::size_t launched = 0;

  [[nodiscard]] bool lane_is_free(std::size_t tile) const {
    return tile < pipeline.lanes || (tile - pipeline.lanes < launched &&
                                     tiles[tile - pipeline.lanes].unfinished_downloads == 0);
  }
};

struct Chunking {
  Bytes chunk;
  Bytes piece;      // that a thread copies at a time
  Index slots = 1;  // for each queue
};

// A staged chunk passes through a pinned slot, which all threads fill or empty together. The queue
// borrows its slots, and lives for one run of a pipeline. Chunks pass each stage in order.
class ChunkQueue {
 public:
  using Slots = std::deque<std::byte*>;
  // A thread's place in the queue.
  using Cursor = std::size_t;
  enum class Copied : std::uint8_t { nothing, piece, chunk };

  ChunkQueue(const DeviceInfo& gpu, Side side, Chunking chunking, TileProgress& progress);

  [[nodiscard]] const DeviceInfo& gpu() const { return gpu_; }
  [[nodiscard]] Side side() const { return side_; }
  [[nodiscard]] Index staged_chunks() const { return staged_chunks_; }
  void use(Slots& slots) { slots_ = &slots; }

  // These two are for one thread at a time. False if there was nothing to do.
  bool advance() { return side_ == Side::in ? advance_uploads() : advance_downloads(); }
  [[nodiscard]] bool is_done() const {
    return (side_ == Side::in ? sent_ : released_) == chunks_.size();
  }

  // These are for any thread.
  Copied copy_piece(Cursor& cursor);

  // Makes the pages of a fresh output: of any chunk, or only of one that is waited for.
  bool touch_chunk(bool only_if_due);

 private:
  struct alignas(64) Chunk {
    Chunk(const BoxCopy& whole, std::size_t of_tile, Bytes from, Bytes size)
        : copy(&whole), tile(of_tile), first(from), bytes(size) {}

    const BoxCopy* copy;
    std::size_t tile;
    Bytes first;  // in the dense image
    Bytes bytes;  // that the host must copy, so none if the copy is direct
    std::byte* slot = nullptr;
    Stream::Mark mark{};
    std::atomic<Index> claimed{0};
    std::atomic<Index> copied{0};
    std::atomic<bool> touched{false};

    [[nodiscard]] bool is_copied() const { return copied == bytes.count; }
    [[nodiscard]] bool has_crossed() const { return copy->direct || copy->link->has_reached(mark); }
  };

  // The copy threads poll these, so they have a cache line to themselves.
  struct alignas(64) Shared {
    std::atomic<std::size_t> opened{0};  // chunks that they may copy
    std::atomic<std::size_t> touching{0};
    std::atomic<bool> waits_for_link{false};
  };

  void add_chunks(const BoxCopy& copy, std::size_t tile, Bytes size);
  bool advance_uploads();
  bool advance_downloads();
  void upload(Chunk& chunk);
  void download(Chunk& chunk);
  void send(Chunk& chunk) const;
  bool is_download_ready(Chunk& chunk);
  void note_host_write() const;
  bool take_slot(Chunk& chunk);
  void release_slot();

  Shared shared_;
  const DeviceInfo& gpu_;
  Side side_;
  Bytes piece_;
  TileProgress& progress_;
  Slots* slots_ = nullptr;
  std::deque<Chunk> chunks_;
  Index staged_chunks_ = 0;
  // Each counts the chunks that have passed a point.
  std::size_t sent_ = 0;
  std::size_t arrived_ = 0;
  std::size_t released_ = 0;
  std::optional<Stream::Mark> first_result_;
};

}  // namespace fftlift
