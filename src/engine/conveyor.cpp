#include "engine/conveyor.h"

#include <sys/mman.h>

#include <algorithm>

#include "core/mappings.h"

namespace fftlift {
namespace {

// A download that starts inside a cache line is slow to its end when host memory is busy, so its
// ragged start goes by itself. Doing that for each of many rows costs more than it gains.
void download_aligned(Stream& link, const Copy& copy) {
  constexpr Bytes packet{256};
  constexpr Bytes worth_a_second_call = 4_MiB;
  const Bytes head{static_cast<Index>(-reinterpret_cast<std::uintptr_t>(copy.to) % packet.size())};
  if (head == Bytes{} || copy.rows > 1 || copy.width < worth_a_second_call) return link.copy(copy);
  link.copy({copy.to, copy.from, head});
  link.copy({copy.to + head, copy.from + head, copy.width - head});
}

void copy_directly(const Move& move, Side side) {
  const HostBox& box = *move.box;
  const BoxAxis row = box.outer.empty() ? BoxAxis{1, box.run} : box.outer.front();
  for (Index run = 0, runs = box.bytes() / box.run; run < runs; run += row.length) {
    std::byte* host = move.host + box.offset_of_run(run);
    std::byte* device = move.device + box.run * run;
    if (side == Side::in) {
      move.link->copy({device, host, box.run, row.length, box.run, row.stride});
    } else {
      download_aligned(*move.link, {host, device, box.run, row.length, row.stride, box.run});
    }
  }
}

void follow(Stream& follower, Stream& leader) {
  if (&follower != &leader) follower.follow(leader);
}

}  // namespace

Conveyor::Conveyor(const Gpu& gpu, Side side, Chunking chunking, TileProgress& progress)
    : gpu_(gpu), side_(side), piece_(chunking.piece), progress_(progress) {
  for (std::size_t tile = 0; tile < progress.tiles.size(); ++tile) {
    for (const Move& move : progress.trip.tiles[tile].on(side)) {
      if (move.gpu == &gpu) add_chunks(move, tile, chunking.chunk);
    }
  }
  if (side == Side::in || !progress.trip.fresh_output) shared_.touching = chunks_.size();
}

void Conveyor::add_chunks(const Move& move, std::size_t tile, Bytes size) {
  const Bytes staged = move.direct ? Bytes{} : move.box->bytes();
  auto& [uploads, downloads] = progress_.tiles[tile];
  for (Bytes first; first == Bytes{} || first < staged; first += size) {
    chunks_.emplace_back(move, tile, first, std::min(size, staged - first));
    ++(side_ == Side::in ? uploads : downloads);
    if (!move.direct) ++staged_chunks_;
  }
}

bool Conveyor::advance_uploads() {
  const std::size_t before = sent_ + released_;
  if (sent_ < shared_.opened && chunks_[sent_].is_copied() &&
      progress_.lane_is_free(chunks_[sent_].tile)) {
    upload(chunks_[sent_++]);
  }
  while (released_ < sent_ && chunks_[released_].has_crossed()) release_slot();
  while (shared_.opened < chunks_.size() && take_slot(chunks_[shared_.opened])) ++shared_.opened;
  if (const bool waits = sent_ > released_ + 1; waits != shared_.waits_for_link)
    shared_.waits_for_link = waits;
  return sent_ + released_ != before;
}

bool Conveyor::advance_downloads() {
  const std::size_t before = sent_ + arrived_ + shared_.opened + released_;
  while (released_ < shared_.opened && chunks_[released_].is_copied()) release_slot();
  if (sent_ < chunks_.size() && chunks_[sent_].tile < progress_.launched) {
    Chunk& chunk = chunks_[sent_];
    if (chunk.move->direct ? may_write_directly(*chunk.move) : take_slot(chunk)) {
      download(chunks_[sent_++]);
    }
  }
  while (arrived_ < sent_ && chunks_[arrived_].has_crossed()) {
    if (auto* has_written = progress_.trip.has_written) *has_written = true;
    --progress_.tiles[chunks_[arrived_++].tile].unfinished_downloads;
  }
  while (shared_.opened < arrived_ &&
         (!progress_.trip.fresh_output || chunks_[shared_.opened].touched))
    ++shared_.opened;
  return sent_ + arrived_ + shared_.opened + released_ != before;
}

void Conveyor::upload(Chunk& chunk) {
  const Move& move = *chunk.move;
  const Trip& trip = progress_.trip;
  // The host does not see a direct download leave the lane.
  if (chunk.first == Bytes{} && chunk.tile >= trip.lanes &&
      std::ranges::any_of(trip.tiles[chunk.tile - trip.lanes].downloads, &Move::direct)) {
    follow(*move.link, *move.stream);
  }
  send(chunk);
  if (move.direct || chunk.first + chunk.bytes == move.box->bytes()) {
    follow(*move.stream, *move.link);
  }
  --progress_.tiles[chunk.tile].unsent_uploads;
}

void Conveyor::download(Chunk& chunk) {
  if (chunk.first == Bytes{}) follow(*chunk.move->link, *chunk.move->stream);
  send(chunk);
}

void Conveyor::send(Chunk& chunk) const {
  const Move& move = *chunk.move;
  if (move.direct) return copy_directly(move, side_);
  std::byte* device = move.device + chunk.first;
  move.link->copy(side_ == Side::in ? Copy{device, chunk.slot, chunk.bytes}
                                    : Copy{chunk.slot, device, chunk.bytes});
  chunk.mark = move.link->mark();
}

// The input may be overwritten only once the device has been seen to compute a tile.
bool Conveyor::may_write_directly(const Move& move) {
  auto* has_written = progress_.trip.has_written;
  if (has_written == nullptr || *has_written) return true;
  if (!first_result_) first_result_ = move.stream->mark();
  return *has_written = move.stream->has_reached(*first_result_);
}

bool Conveyor::take_slot(Chunk& chunk) {
  if (chunk.move->direct) return true;
  if (slots_->empty()) return false;
  chunk.slot = slots_->front();
  slots_->pop_front();
  return true;
}

void Conveyor::release_slot() {
  if (std::byte* slot = chunks_[released_++].slot) slots_->push_back(slot);
}

Conveyor::Copied Conveyor::copy_piece(Cursor& cursor) {
  for (; cursor < shared_.opened; ++cursor) {
    Chunk& chunk = chunks_[cursor];
    const Bytes at{chunk.claimed.fetch_add(piece_.count)};
    if (at >= chunk.bytes) continue;
    const Move& move = *chunk.move;
    const Bytes bytes = std::min(piece_, chunk.bytes - at);
    if (side_ == Side::in) {
      gather(*move.box, move.host, chunk.first + at, bytes, chunk.slot + at,
             shared_.waits_for_link ? Store::in_shared_cache : Store::past_caches);
    } else {
      scatter(*move.box, move.host, chunk.first + at, bytes, chunk.slot + at);
    }
    return (chunk.copied += bytes.count) == chunk.bytes.count ? Copied::chunk : Copied::piece;
  }
  return Copied::nothing;
}

// One thread makes all pages of a chunk, as several would queue for the same page table.
bool Conveyor::touch_chunk(bool only_if_due) {
  std::size_t next = shared_.touching;
  if (next == chunks_.size() || (only_if_due && next > shared_.opened)) return false;
  if (!shared_.touching.compare_exchange_strong(next, next + 1)) return true;
  Chunk& chunk = chunks_[next];
  const HostBox& box = *chunk.move->box;
  if (box.outer.empty() && chunk.bytes > Bytes{}) {
    const AddressRange pages =
        pages_of(AddressRange::of(chunk.move->host + box.offset + chunk.first, chunk.bytes));
    madvise(pages.data(), pages.bytes().size(), MADV_POPULATE_WRITE);
  }
  chunk.touched = true;
  return true;
}

}  // namespace fftlift
