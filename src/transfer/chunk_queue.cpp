#include "transfer/chunk_queue.h"

#include <sys/mman.h>

#include <algorithm>

#include "system/linux.h"
#include "system/mappings.h"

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

void copy_directly(const BoxCopy& copy, Side side) {
  const HostBox& box = *copy.box;
  const BoxAxis row = box.outer.empty() ? BoxAxis{1, box.run} : box.outer.front();
  for (Index run = 0, runs = box.bytes() / box.run; run < runs; run += row.length) {
    std::byte* host = copy.host + box.offset_of_run(run);
    std::byte* device = copy.device + box.run * run;
    if (side == Side::in) {
      copy.link->copy({device, host, box.run, row.length, box.run, row.stride});
    } else {
      download_aligned(*copy.link, {host, device, box.run, row.length, row.stride, box.run});
    }
  }
}

void follow(Stream& follower, Stream& leader) {
  if (&follower != &leader) follower.follow(leader);
}

}  // namespace

ChunkQueue::ChunkQueue(const DeviceInfo& gpu, Side side, Chunking chunking, TileProgress& progress)
    : gpu_(gpu), side_(side), piece_(chunking.piece), progress_(progress) {
  for (std::size_t tile = 0; tile < progress.tiles.size(); ++tile) {
    for (const BoxCopy& copy : progress.pipeline.tiles[tile].on(side)) {
      if (copy.gpu == &gpu) add_chunks(copy, tile, chunking.chunk);
    }
  }
  if (side == Side::in || !progress.pipeline.fresh_output) shared_.touching = chunks_.size();
}

void ChunkQueue::add_chunks(const BoxCopy& copy, std::size_t tile, Bytes size) {
  const Bytes staged = copy.direct ? Bytes{} : copy.box->bytes();
  auto& [uploads, downloads] = progress_.tiles[tile];
  for (Bytes first; first == Bytes{} || first < staged; first += size) {
    chunks_.emplace_back(copy, tile, first, std::min(size, staged - first));
    ++(side_ == Side::in ? uploads : downloads);
    if (!copy.direct) ++staged_chunks_;
  }
}

bool ChunkQueue::advance_uploads() {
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

bool ChunkQueue::advance_downloads() {
  const std::size_t before = sent_ + arrived_ + shared_.opened + released_;
  while (released_ < shared_.opened && chunks_[released_].is_copied()) release_slot();
  if (sent_ < chunks_.size() && is_download_ready(chunks_[sent_]) && take_slot(chunks_[sent_]))
    download(chunks_[sent_++]);
  while (arrived_ < sent_ && chunks_[arrived_].has_crossed()) {
    note_host_write();
    --progress_.tiles[chunks_[arrived_++].tile].unfinished_downloads;
  }
  while (shared_.opened < arrived_ &&
         (!progress_.pipeline.fresh_output || chunks_[shared_.opened].touched))
    ++shared_.opened;
  return sent_ + arrived_ + shared_.opened + released_ != before;
}

void ChunkQueue::upload(Chunk& chunk) {
  const BoxCopy& copy = *chunk.copy;
  const Pipeline& pipeline = progress_.pipeline;
  // The host does not see a direct download leave the lane.
  if (chunk.first == Bytes{} && chunk.tile >= pipeline.lanes &&
      std::ranges::any_of(pipeline.tiles[chunk.tile - pipeline.lanes].downloads,
                          &BoxCopy::direct)) {
    follow(*copy.link, *copy.stream);
  }
  send(chunk);
  if (copy.direct || chunk.first + chunk.bytes == copy.box->bytes()) {
    follow(*copy.stream, *copy.link);
  }
  --progress_.tiles[chunk.tile].unsent_uploads;
}

void ChunkQueue::download(Chunk& chunk) {
  if (chunk.copy->direct) note_host_write();
  if (chunk.first == Bytes{}) follow(*chunk.copy->link, *chunk.copy->stream);
  send(chunk);
}

void ChunkQueue::send(Chunk& chunk) const {
  const BoxCopy& copy = *chunk.copy;
  const TraceRange range(*copy.link, side_ == Side::in ? "upload" : "download");
  if (copy.direct) return copy_directly(copy, side_);
  std::byte* device = copy.device + chunk.first;
  copy.link->copy(side_ == Side::in ? Copy{device, chunk.slot, chunk.bytes}
                                    : Copy{chunk.slot, device, chunk.bytes});
  chunk.mark = copy.link->mark();
}

// DMA may overwrite the input only once the device has been seen to compute a tile.
bool ChunkQueue::is_download_ready(Chunk& chunk) {
  if (chunk.tile >= progress_.launched) return false;
  const auto* has_overwritten = progress_.pipeline.has_overwritten_input;
  if (!chunk.copy->direct || has_overwritten == nullptr || *has_overwritten) return true;
  if (!first_result_) first_result_ = chunk.copy->stream->mark();
  return chunk.copy->stream->has_reached(*first_result_);
}

void ChunkQueue::note_host_write() const {
  if (auto* has_overwritten = progress_.pipeline.has_overwritten_input) *has_overwritten = true;
}

bool ChunkQueue::take_slot(Chunk& chunk) {
  if (chunk.copy->direct) return true;
  if (slots_->empty()) return false;
  chunk.slot = slots_->front();
  slots_->pop_front();
  return true;
}

void ChunkQueue::release_slot() {
  const auto& chunk = chunks_[released_++];
  if (chunk.slot != nullptr) slots_->push_back(chunk.slot);
}

ChunkQueue::Copied ChunkQueue::copy_piece(Cursor& cursor) {
  for (; cursor < shared_.opened; ++cursor) {
    Chunk& chunk = chunks_[cursor];
    const Bytes at{chunk.claimed.fetch_add(piece_.count)};
    if (at >= chunk.bytes) continue;
    const BoxCopy& copy = *chunk.copy;
    const Bytes bytes = std::min(piece_, chunk.bytes - at);
    if (side_ == Side::in) {
      gather(*copy.box, copy.host, chunk.first + at, bytes, chunk.slot + at,
             shared_.waits_for_link ? Store::in_shared_cache : Store::past_caches);
    } else {
      scatter(*copy.box, copy.host, chunk.first + at, bytes, chunk.slot + at);
    }
    return (chunk.copied += bytes.count) == chunk.bytes.count ? Copied::chunk : Copied::piece;
  }
  return Copied::nothing;
}

// One thread makes all pages of a chunk, as several would queue for the same page table.
bool ChunkQueue::touch_chunk(bool only_if_due) {
  std::size_t next = shared_.touching;
  if (next == chunks_.size() || (only_if_due && next > shared_.opened)) return false;
  if (!shared_.touching.compare_exchange_strong(next, next + 1)) return true;
  Chunk& chunk = chunks_[next];
  const HostBox& box = *chunk.copy->box;
  if (box.outer.empty() && chunk.bytes > Bytes{}) {
    const AddressRange pages =
        pages_of(AddressRange::of(chunk.copy->host + box.offset + chunk.first, chunk.bytes));
    madvise(pages.data(), pages.bytes().size(), kernel::populate_write);
  }
  chunk.touched = true;
  return true;
}

}  // namespace fftlift
