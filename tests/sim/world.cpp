#include "sim/world.h"

#include <atomic>
#include <cstdio>

#include "core/text.h"

namespace fftlift::sim {
namespace {

std::atomic<int> resets{0};
std::atomic<int> failures{0};

Index setting(const char* variable, Index otherwise) {
  return parse_integer(environment(variable)).value_or(otherwise);
}

}  // namespace

void require(bool holds, const char* what) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "simulated device: misuse: %s\n", what));
  std::_Exit(99);
}

World::World()
    : device_count(static_cast<int>(setting("FFTLIFT_SIM_DEVICES", 1))),
      memory(parse_bytes(environment("FFTLIFT_SIM_MEMORY")).value_or(4_GiB)),
      unlike(setting("FFTLIFT_SIM_UNLIKE", 0) != 0),
      wrong(environment("FFTLIFT_SIM_WRONG")),
      calls_until_failure_(setting("FFTLIFT_SIM_FAIL_AT", 0)),
      sticky_(setting("FFTLIFT_SIM_STICKY", 0) != 0),
      resets_at_start_(resets),
      random_(static_cast<unsigned>(setting("FFTLIFT_SIM_SEED", 1))) {}

World::~World() { require(allocations.empty() && pins.empty(), "memory or a pin has leaked"); }

std::unique_lock<std::mutex> World::call(DeviceError::Cause cause) {
  std::unique_lock lock(mutex);
  require(!was_reset(), "a device is used after its reset");
  if (--calls_until_failure_ == 0) {
    static_cast<void>(std::fputs("simulated device: failing now\n", stderr));
    ++failures;
    lost_ = sticky_;
    if (!lost_) throw DeviceError(cause, "simulated failure");
    drop_work();
  }
  if (lost_) throw DeviceError(DeviceError::Cause::lost, "simulated sticky failure");
  return lock;
}

bool World::was_reset() const { return resets != resets_at_start_; }

void World::enqueue(const std::shared_ptr<Queue>& queue, Queue::Work work) {
  if (queue->pending.empty()) busy_.push_back(queue);
  queue->pending.push_back(std::move(work));
  while (!busy_.empty() && random_() % 4 == 0) run_some();
}

void World::finish(const Queue& queue) {
  if (was_reset()) drop_work();
  while (!queue.pending.empty()) run_some();
}

void World::drop_work() {
  for (const auto& queue : busy_) queue->pending.clear();
  busy_.clear();
}

void World::run_some() {
  const auto chosen = busy_.begin() + static_cast<Index>(random_() % busy_.size());
  Queue& queue = **chosen;
  const Queue::Work& work = queue.pending.front();
  if (work.awaited && work.awaited->done < work.awaited_count) return;
  work.run();
  queue.pending.pop_front();
  ++queue.done;
  if (queue.pending.empty()) busy_.erase(chosen);
}

bool World::holds(const Ranges& ranges, AddressRange range) {
  const auto after = ranges.upper_bound(range.begin);
  return after != ranges.begin() && std::prev(after)->second >= range.end;
}

void World::require_device_memory(const std::byte* start, Bytes bytes) const {
  require(holds(allocations, AddressRange::of(start, bytes)), "work reaches outside device memory");
}

}  // namespace fftlift::sim

void fftlift_sim_reset() { ++fftlift::sim::resets; }

int fftlift_sim_failures() { return fftlift::sim::failures; }
