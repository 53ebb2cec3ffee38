#include "resident/pointwise_queue.h"

#include "resident/error.h"

namespace fftlift::resident {
namespace {

using Entry = PointwiseQueue::Entry;

constexpr std::size_t most_waiting = 64;

void launch(const std::vector<const Entry*>& entries) {
  for (auto next = entries.begin(); next != entries.end();) {
    const auto first = next;
    const DeviceArray& array = *(*first)->written;
    for (Index shard = 0; shard < array.shards(); ++shard) {
      const auto share_of = [&](const Entry* entry) {
        return entry->shares[static_cast<std::size_t>(shard)];
      };
      Pointwise fused(std::get<Precision>((*first)->layout), share_of(*first).shape);
      for (next = first;
           next != entries.end() && fused.has_room() && (*next)->layout == (*first)->layout &&
           (*next)->written->shards() == array.shards();
           ++next)
        fused.add(share_of(*next).assignment);
      Stream& stream = array.workspace().stream(shard);
      const TraceRange range(stream, "pointwise");
      stream.run(fused);
    }
  }
}

}  // namespace

void PointwiseQueue::add(Entry entry) {
  if (entries_.size() == most_waiting) {
    std::vector<const DeviceArray*> all(most_waiting);
    std::ranges::transform(entries_, all.begin(), &Entry::written);
    flush(std::move(all));
  }
  entries_.push_back(std::move(entry));
}

void PointwiseQueue::flush(std::vector<const DeviceArray*> arrays) {
  // From the latest entry back. `arrays` grows by what the due entries write.
  std::vector<const DeviceArray*> read;
  std::vector<const Entry*> due;
  for (std::size_t index = entries_.size(); index-- > 0;) {
    const Entry& entry = entries_[index];
    const auto is_wanted = [&](const DeviceArray* array) {
      return std::ranges::contains(arrays, array);
    };
    if (!is_wanted(entry.written) && !std::ranges::contains(read, entry.written) &&
        std::ranges::none_of(entry.read, is_wanted))
      continue;
    due.insert(due.begin(), &entry);
    arrays.push_back(entry.written);
    read.append_range(entry.read);
  }
  try {
    launch(due);
  } catch (const std::exception& error) {
    discard();
    rethrow_as_loss(error);
  }
  for (; !due.empty(); due.pop_back())
    entries_.erase(entries_.begin() + (due.back() - entries_.data()));
}

void PointwiseQueue::discard() {
  for (const Entry& entry : entries_) entry.written->invalidate();
  entries_.clear();
}

}  // namespace fftlift::resident
