#include "engine/pin_cache.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "process/forks.h"
#include "process/threads.h"
#include "routing/gpu_model.h"

namespace fftlift {
namespace {

// Starting a watch can take a millisecond, which only a large transform hides.
constexpr Bytes watched_at_first_sight = 64_MiB;
constexpr std::size_t most_entries = PageWatch::capacity / 2;
constexpr Index uses_that_repay_a_pin = 4;
constexpr Index most_doubt = 7;

std::atomic<bool> has_seen_programs_cuda{false};

}  // namespace

struct PinCache::Entry {
  AddressRange range;
  // Sightings to sit out, because earlier arrays at this address did not last.
  Index doubt = 0;
  State state = State::seen;
  // An output that is then read once as an input has not come back.
  std::array<Index, 2> sightings{};
  Index pinned_uses = 0;
  Index users = 0;
  Index last_use = 0;
  Index use_before_last = 0;
  PageWatch::Token token{};
  std::unique_ptr<Pin> pin{};
};

PinCache::Use::~Use() {
  if (!entry_) return;
  const LeafLock lock(cache_->mutex_);
  --entry_->users;
  const bool due = entry_->state == State::watched && std::ranges::max(entry_->sightings) >= 2;
  if (due) entry_->state = State::due;
  if (due || !cache_->retired_.empty()) cache_->wake_();
}

PinCache::PinCache(Backend& backend, Bytes bound, std::function<void()> wake)
    : backend_(backend), bound_(bound), wake_(std::move(wake)), on_change_([this] {
        has_news_ = true;
        wake_();
      }) {}

PinCache::~PinCache() {
  entries_.clear();
  retired_.clear();
  if (watch_) watch_->settle();
}

PinCache::Use PinCache::use(AddressRange range, Side side) {
  const ForkDelay delay;
  if (!delay) return {*this, nullptr, false};
  if (program_uses_cuda()) {
    forget_all();
    const LeafLock lock(mutex_);
    return {*this, nullptr, retired_.empty() && !unpinning_ && backend_.is_pinned(range)};
  }
  if (range.bytes() < smallest_pin || range.bytes() > bound_) return {*this, nullptr, false};

  LeafLock lock(mutex_);
  const std::shared_ptr<Entry> entry = entry_for(range);
  ++entry->users;
  entry->use_before_last = std::exchange(entry->last_use, ++clock_);
  const Index earlier = entry->sightings[static_cast<std::size_t>(side)]++;
  if (entry->state == State::seen &&
      earlier >= entry->doubt + (range.bytes() < watched_at_first_sight ? 1 : 0)) {
    start_watching(*entry);
    entry->sightings = {};
    entry->sightings[static_cast<std::size_t>(side)] = 1;
  }
  if (entry->state == State::due) pin(*entry, lock);
  while (entry->state == State::pinning) lock.wait(settled_);
  if (entry->state == State::pinned) ++entry->pinned_uses;
  return {*this, entry, entry->state == State::pinned};
}

std::shared_ptr<PinCache::Entry> PinCache::entry_for(AddressRange range) {
  Entry fresh{range};
  auto old = entries_.upper_bound(range.begin);
  if (old != entries_.begin() && std::prev(old)->second->range.overlaps(range)) --old;
  while (old != entries_.end() && old->second->range.overlaps(range)) {
    const Entry& entry = *old->second;
    const bool intact = entry.token && watch_->is_intact(entry.token);
    const bool same = entry.range.begin == range.begin && entry.range.end == range.end;
    if (intact ? entry.range.contains(range) : same && !entry.token) return old->second;
    // Plans that see one array as real and as complex data span slightly different ranges.
    const AddressRange both = fresh.range.joined(entry.range);
    if ((intact || entry.state == State::seen) &&
        both.bytes() < range.bytes() + range.bytes() / 8) {
      if (entry.range.contains(range)) return old->second;
      fresh.range = both;
    }
    if (same && entry.pinned_uses < uses_that_repay_a_pin) {
      fresh.doubt = std::min(2 * entry.doubt + 1, most_doubt);
    }
    old = retire(old);
  }
  if (entries_.size() >= most_entries) {
    retire(std::ranges::min_element(entries_, {}, [](const auto& each) {
      return std::pair{each.second->state == State::pinned, each.second->last_use};
    }));
  }
  const auto entry = std::make_shared<Entry>(std::move(fresh));
  return entries_[entry->range.begin] = entry;
}

void PinCache::start_watching(Entry& entry) {
  if (watch_ == nullptr && !watch_refused_) {
    try {
      watch_ = &PageWatch::get();
    } catch (const std::system_error&) {
      watch_refused_ = true;
    }
  }
  if (watch_) entry.token = watch_->watch(entry.range, on_change_);
  entry.state = entry.token ? State::watched : watch_ ? State::seen : State::refused;
  // The addresses may hold another kind of memory later, so look again now and then.
  if (!entry.token) entry.doubt = 2 * entry.doubt + most_doubt;
}

void PinCache::pin(Entry& entry, LeafLock& lock) {
  entry.state = State::pinning;
  make_room(entry);
  unpin_retired(lock);
  const bool overlaps_old_pin = std::ranges::any_of(retired_, [&](const auto& old) {
    return old.get() != &entry && old->range.overlaps(entry.range);
  });
  State next = State::watched;
  if (pinned_ + entry.range.bytes() <= bound_ && !overlaps_old_pin && !has_seen_programs_cuda) {
    pinned_ += entry.range.bytes();
    lock.unlocked([&] {
      try {
        entry.pin = backend_.pin(entry.range);
        next = State::pinned;
      } catch (const std::exception&) {
        next = State::refused;
      }
    });
    if (next != State::pinned) pinned_ -= entry.range.bytes();
  }
  entry.state = next;
  settled_.notify_all();
}

// Evicts only what has not been used since `entry` last was. A loop over more arrays than the bound
// holds would otherwise pin each one just before its eviction.
void PinCache::make_room(const Entry& entry) {
  Bytes kept = entry.range.bytes();
  std::vector<Entries::iterator> idle;
  for (auto each = entries_.begin(); each != entries_.end(); ++each) {
    const Entry& other = *each->second;
    if (other.state != State::pinned) continue;
    kept += other.range.bytes();
    if (other.users == 0 && other.last_use < entry.use_before_last) idle.push_back(each);
  }
  std::ranges::sort(idle, {}, [](auto each) { return each->second->last_use; });
  for (auto victim = idle.begin(); victim != idle.end() && kept > bound_; ++victim) {
    kept -= (*victim)->second->range.bytes();
    retire(*victim);
  }
}

void PinCache::unpin_retired(LeafLock& lock) {
  while (unpinning_) lock.wait(settled_);
  std::vector<std::unique_ptr<Pin>> pins;
  Bytes freed;
  std::erase_if(retired_, [&](const auto& entry) {
    if (entry->users > 0 || entry->state == State::pinning) return false;
    if (entry->pin) freed += entry->range.bytes();
    pins.push_back(std::move(entry->pin));
    return true;
  });
  pinned_ -= freed;
  unpinning_ = true;
  lock.unlocked([&] { pins.clear(); });
  unpinning_ = false;
  settled_.notify_all();
}

PinCache::Entries::iterator PinCache::retire(Entries::iterator entry) {
  State& state = entry->second->state;
  if (state == State::pinning || state == State::pinned) {
    retired_.push_back(entry->second);
    wake_();
  } else {
    state = State::refused;
  }
  return entries_.erase(entry);
}

// The pin holds the freed pages, so it goes at once. What was learnt of the address stays.
void PinCache::retire_changed() {
  if (!has_news_.exchange(false)) return;
  for (auto each = entries_.begin(); each != entries_.end();) {
    const std::shared_ptr<Entry> entry = each->second;
    if (entry->state < State::due || entry->state == State::refused ||
        !PageWatch::is_known_changed(entry->token)) {
      ++each;
      continue;
    }
    each = retire(each);
    if (entry->pinned_uses < uses_that_repay_a_pin) {
      entries_[entry->range.begin] =
          std::make_shared<Entry>(Entry{entry->range, std::min(2 * entry->doubt + 1, most_doubt)});
    }
  }
}

void PinCache::drop_stale() {
  LeafLock lock(mutex_);
  if (watch_) watch_->settle();
  retire_changed();
  if (retired_.empty() && !unpinning_) return;
  const auto is_pinning = [](const auto& entry) { return entry->state == State::pinning; };
  while (std::ranges::any_of(retired_, is_pinning)) lock.wait(settled_);
  unpin_retired(lock);
}

void PinCache::tend() {
  if (program_uses_cuda()) return forget_all();
  drop_stale();
  LeafLock lock(mutex_);
  std::vector<std::shared_ptr<Entry>> due;
  for (const auto& [begin, entry] : entries_) {
    if (entry->state == State::due) due.push_back(entry);
  }
  for (const auto& entry : due) {
    if (entry->state == State::due && !PageWatch::is_known_changed(entry->token)) pin(*entry, lock);
  }
  unpin_retired(lock);
}

void PinCache::forget_all() {
  LeafLock lock(mutex_);
  for (auto each = entries_.begin(); each != entries_.end();) each = retire(each);
  if (!retired_.empty()) unpin_retired(lock);
}

void PinCache::unpin_all() {
  constexpr Seconds longest_execute{10};
  sleep_until([&] { return forget_all(), !has_pins(); }, longest_execute);
}

bool PinCache::has_pins() {
  const LeafLock lock(mutex_);
  return pinned_ > Bytes{} || unpinning_;
}

bool PinCache::program_uses_cuda() {
  return has_seen_programs_cuda || backend_.program_uses_devices();
}

void PinCache::note_program_uses_cuda() { has_seen_programs_cuda = true; }

}  // namespace fftlift
