#include "transfer/pin_cache.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "process/forks.h"
#include "process/threads.h"

namespace fftlift {
namespace {

// Starting a watch can take a millisecond, which only a large transform hides.
constexpr Bytes watched_at_first_use = 64_MiB;
constexpr std::size_t most_entries = PageWatch::capacity / 2;
constexpr Index uses_that_repay_a_pin = 4;
constexpr Index longest_backoff = 7;

std::atomic<bool> has_seen_programs_cuda{false};

}  // namespace

struct PinCache::Entry {
  AddressRange range;
  // Uses to wait before watching it, because earlier arrays at this address did not last.
  Index backoff = 0;
  State state = State::seen;
  // An output that is then read once as an input is not being used repeatedly.
  std::array<Index, 2> uses{};
  Index pinned_uses = 0;
  Index users = 0;
  Index last_use = 0;
  Index use_before_last = 0;
  PageWatch::Token token{};
  std::unique_ptr<Pin> pin{};

  // For the next array at this address.
  [[nodiscard]] Index next_backoff() const {
    return pinned_uses < uses_that_repay_a_pin ? std::min(2 * backoff + 1, longest_backoff) : 0;
  }
};

struct PinCache::Handle final : PinRecord {
  Handle(PinCache& owner, std::shared_ptr<Entry> held) : cache(owner), entry(std::move(held)) {}
  ~Handle() override {
    if (entry->state == State::pinning || entry->state == State::pinned) {
      cache.retired_.push_back(entry);
      cache.wake_();
    } else {
      entry->state = State::refused;
    }
  }

  PinCache& cache;
  std::shared_ptr<Entry> entry;
};

PinCache::Use::~Use() {
  if (!entry_) return;
  const LeafLock lock(cache_->registry_.mutex_);
  --entry_->users;
  const bool due = entry_->state == State::watched && std::ranges::max(entry_->uses) >= 2;
  if (due) entry_->state = State::due;
  if (due || !cache_->retired_.empty()) cache_->wake_();
}

PinCache::PinCache(Backend& backend, ArrayRegistry& registry, Bytes bound,
                   std::function<void()> wake)
    : backend_(backend),
      bound_(bound),
      wake_(std::move(wake)),
      on_change_([this] {
        has_changes_ = true;
        wake_();
      }),
      registry_(registry) {
  // Each pin has a watch, so a Handle's destructor never allocates.
  retired_.reserve(PageWatch::capacity);
}

PinCache::~PinCache() {
  forget_all();
  if (watch_) watch_->settle();
}

PinCache::Use PinCache::use(AddressRange range, Side side) {
  const HostAccess best = backend_.host_access();
  if (best == HostAccess::in_place) return {*this, nullptr, HostAccess::in_place};
  const auto access = [](bool pinned) { return pinned ? HostAccess::pinned : HostAccess::staged; };
  const ForkDelay delay;
  if (!delay) return {*this, nullptr, HostAccess::staged};
  if (best == HostAccess::staged || has_seen_programs_cuda) {
    forget_all();
    const LeafLock lock(registry_.mutex_);
    return {*this, nullptr, access(retired_.empty() && !unpinning_ && backend_.is_pinned(range))};
  }
  if (range.bytes() < smallest_pin || range.bytes() > bound_)
    return {*this, nullptr, HostAccess::staged};

  LeafLock lock(registry_.mutex_);
  const std::shared_ptr<Entry> entry = entry_for(range);
  if (!entry) return {*this, nullptr, HostAccess::staged};
  ++entry->users;
  entry->use_before_last = std::exchange(entry->last_use, ++clock_);
  const Index earlier = entry->uses[std::to_underlying(side)]++;
  if (entry->state == State::seen &&
      earlier >= entry->backoff + (range.bytes() < watched_at_first_use ? 1 : 0)) {
    start_watching(*entry);
    entry->uses = {};
    entry->uses[std::to_underlying(side)] = 1;
  }
  if (entry->state == State::due) pin(*entry, lock);
  while (entry->state == State::pinning) lock.wait(settled_);
  if (entry->state == State::pinned) ++entry->pinned_uses;
  return {*this, entry, access(entry->state == State::pinned)};
}

std::shared_ptr<PinCache::Entry> PinCache::entry_of(const Record& record) const {
  const auto* handle = static_cast<const Handle*>(record.pin.get());
  return handle != nullptr && &handle->cache == this ? handle->entry : nullptr;
}

std::shared_ptr<PinCache::Entry> PinCache::add_entry(Record& record, Index backoff) {
  auto entry = std::make_shared<Entry>(Entry{record.range, backoff});
  record.pin = std::make_unique<Handle>(*this, entry);
  return entry;
}

std::shared_ptr<PinCache::Entry> PinCache::entry_for(AddressRange range) {
  AddressRange whole = range;
  Index backoff = 0;
  for (auto [each, last] = registry_.over(range); each != last;
       each = registry_.records_.erase(each)) {
    Record& record = each->second;
    const bool contains = record.range.contains(range);
    if (record.attachment) return contains ? entry_for_attached(record) : nullptr;
    auto entry = entry_of(record);
    if (!entry) continue;
    const bool intact = entry->token && watch_->is_intact(entry->token);
    const bool same = contains && range.contains(record.range);
    if (intact ? contains : same && !entry->token) return entry;
    // Plans that see one array as real and as complex data span slightly different ranges.
    const AddressRange both = whole.joined(record.range);
    if ((intact || entry->state == State::seen) &&
        both.bytes() < range.bytes() + range.bytes() / 8) {
      if (contains) return entry;
      whole = both;
    }
    if (same) backoff = entry->next_backoff();
  }
  if (registry_.records_.size() >= most_entries) forget_oldest();
  return add_entry(registry_.records_[whole.begin] = {whole}, backoff);
}

std::shared_ptr<PinCache::Entry> PinCache::entry_for_attached(Record& record) {
  auto entry = entry_of(record);
  if (entry && (!entry->token || watch_->is_intact(entry->token))) return entry;
  return add_entry(record, entry ? entry->next_backoff() : 0);
}

void PinCache::forget_oldest() {
  const auto oldest = std::ranges::min_element(registry_.records_, {}, [&](const auto& each) {
    const auto entry = entry_of(each.second);
    return std::tuple{each.second.attachment != nullptr, entry && entry->state == State::pinned,
                      entry ? entry->last_use : 0};
  });
  if (!oldest->second.attachment) registry_.records_.erase(oldest);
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
  if (!entry.token) entry.backoff = 2 * entry.backoff + longest_backoff;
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
  std::vector<Record*> idle;
  for (auto& [begin, record] : registry_.records_) {
    const auto other = entry_of(record);
    if (!other || other->state != State::pinned) continue;
    kept += other->range.bytes();
    if (other->users == 0 && other->last_use < entry.use_before_last) idle.push_back(&record);
  }
  std::ranges::sort(idle, {}, [&](const Record* record) { return entry_of(*record)->last_use; });
  for (auto victim = idle.begin(); victim != idle.end() && kept > bound_; ++victim) {
    kept -= (*victim)->range.bytes();
    (*victim)->pin.reset();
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

// The pin holds the freed pages, so it goes at once. What was learnt of the address stays.
void PinCache::retire_changed() {
  if (!has_changes_.exchange(false)) return;
  for (auto& [begin, record] : registry_.records_) {
    const auto entry = entry_of(record);
    if (entry && entry->state >= State::due && entry->state != State::refused &&
        PageWatch::is_known_changed(entry->token))
      add_entry(record, entry->next_backoff());
  }
}

void PinCache::drop_stale() {
  LeafLock lock(registry_.mutex_);
  if (watch_) watch_->settle();
  retire_changed();
  if (retired_.empty() && !unpinning_) return;
  const auto is_pinning = [](const auto& entry) { return entry->state == State::pinning; };
  while (std::ranges::any_of(retired_, is_pinning)) lock.wait(settled_);
  unpin_retired(lock);
}

void PinCache::update() {
  if (program_uses_cuda()) return forget_all();
  drop_stale();
  LeafLock lock(registry_.mutex_);
  std::vector<std::shared_ptr<Entry>> due;
  for (const auto& [begin, record] : registry_.records_) {
    if (const auto entry = entry_of(record); entry && entry->state == State::due)
      due.push_back(entry);
  }
  for (const auto& entry : due) {
    if (entry->state == State::due && !PageWatch::is_known_changed(entry->token)) pin(*entry, lock);
  }
  unpin_retired(lock);
}

void PinCache::forget_all() {
  LeafLock lock(registry_.mutex_);
  for (auto& [begin, record] : registry_.records_) {
    if (entry_of(record)) record.pin.reset();
  }
  if (!retired_.empty()) unpin_retired(lock);
}

void PinCache::unpin_all() {
  constexpr Seconds longest_execute{10};
  sleep_until([&] { return forget_all(), !has_pins(); }, longest_execute);
}

bool PinCache::has_pins() {
  const LeafLock lock(registry_.mutex_);
  return pinned_ > Bytes{} || unpinning_;
}

bool PinCache::program_uses_cuda() {
  return has_seen_programs_cuda || backend_.host_access() == HostAccess::staged;
}

void PinCache::note_program_uses_cuda() { has_seen_programs_cuda = true; }

}  // namespace fftlift
