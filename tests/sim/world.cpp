#include "sim/world.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>

#include "core/text.h"

namespace fftlift::sim {
namespace {

std::atomic<int> resets{0};
std::atomic<int> failures{0};
std::atomic<bool> is_torn_down{false};
std::atomic<World*> newest{nullptr};

Index setting(const char* variable, Index otherwise) {
  return parse_integer(environment(variable)).value_or(otherwise);
}

// The driver's uses the heap and closes its descriptors.
[[gnu::destructor]] void tear_down() {
  if (environment("FFTLIFT_SIM_FILES").empty()) return;
  static_cast<void>(std::fputs("simulated device: torn down\n", stderr));
}

}  // namespace

void start_slowly() {
  static const struct Teardown {
    ~Teardown() { is_torn_down = true; }
  } at_exit;
  const Index time = setting("FFTLIFT_SIM_START_MS", 0);
  if (time == 0) return;
  static_cast<void>(std::fputs("simulated device: starting\n", stderr));
  // The driver forks a helper, and has a thread that never ends.
  if (const pid_t child = fork(); child == 0) {
    _exit(0);
  } else {
    waitpid(child, nullptr, 0);
  }
  std::thread([] {
    pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
    while (true) pause();
  }).detach();
  std::this_thread::sleep_for(std::chrono::milliseconds(time));
}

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
      old_device(static_cast<DeviceId>(setting("FFTLIFT_SIM_OLD", -1))),
      lossy_peers(environment("FFTLIFT_SIM_PEERS") == "lossy"),
      holds_pages(setting("FFTLIFT_SIM_PAGES", 0) != 0),
      calls_until_failure_(setting("FFTLIFT_SIM_FAIL_AT", 0)),
      sticky_(setting("FFTLIFT_SIM_STICKY", 0) != 0),
      lacks_memory_(environment("FFTLIFT_SIM_CAUSE") == "memory"),
      file_(setting("FFTLIFT_SIM_FILES", 0) != 0 ? memfd_create("nvidia-simulated", MFD_CLOEXEC)
                                                 : -1),
      resets_at_start_(resets),
      random_(static_cast<unsigned>(setting("FFTLIFT_SIM_SEED", 1))) {
  newest = this;
}

World::~World() { require(allocations.empty() && pins.empty(), "memory or a pin has leaked"); }

std::unique_lock<std::mutex> World::call(DeviceError::Cause cause) {
  std::unique_lock lock(mutex);
  require(!was_reset(), "a device is used after its reset");
  require(!is_torn_down, "a device is used after its exit handler has run");
  require(file_.number() < 0 || file_.is_intact(),
          "a device is used after its descriptor was closed");
  if (--calls_until_failure_ == 0) {
    static_cast<void>(std::fputs("simulated device: failing now\n", stderr));
    ++failures;
    lost_ = sticky_;
    if (!lost_)
      throw DeviceError(lacks_memory_ ? DeviceError::Cause::no_memory : cause, "simulated failure");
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

bool World::loses(DeviceId device, const std::byte* address) const {
  const auto range = AddressRange::of(address, {1});
  return lossy_peers && holds(allocations, range) &&
         std::prev(owners.upper_bound(range.begin))->second != device;
}

void World::require_current_pages(AddressRange range) const {
  if (!holds(pins, range)) return;
  const auto held = pages.find(std::prev(pins.upper_bound(range.begin))->first);
  require(held == pages.end() || held->second.match(range),
          "DMA reaches pages that the array no longer has");
}

void World::require_device_memory(const std::byte* start, Bytes bytes) const {
  require(holds(allocations, AddressRange::of(start, bytes)), "work reaches outside device memory");
}

}  // namespace fftlift::sim

void fftlift_sim_reset() { ++fftlift::sim::resets; }

int fftlift_sim_failures() { return fftlift::sim::failures; }

int fftlift_sim_contexts() {
  fftlift::sim::World* world = fftlift::sim::newest;
  const std::scoped_lock lock(world->mutex);
  return static_cast<int>(world->started.size());
}
