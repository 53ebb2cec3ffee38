#include "resident/residence.h"

#include <fmt/format.h>

#include "resident/error.h"

namespace fftlift::resident {

struct Residence {
  std::mutex mutex;
  std::map<const void*, Array> arrays;
  std::weak_ptr<Site> site;
};

namespace {

Residence& residence() {
  static Residence& one = []() -> Residence& {
    // Registered after the runtime's handlers, so that a fork takes our lock before the runtime's.
    Runtime::get();
    const auto unlock = [] { residence().mutex.unlock(); };
    pthread_atfork([] { residence().mutex.lock(); }, unlock, unlock);
    return *new Residence;
  }();
  return one;
}

bool overlaps_any(const Array& array, const std::vector<AddressRange>& ranges) {
  return std::ranges::any_of(ranges,
                             [&](AddressRange range) { return range.overlaps(array.range()); });
}

}  // namespace

Visit::Visit(bool starts_engine) : all_(residence()), lock_(all_.mutex) {
  Runtime& runtime = Runtime::get();
  if (runtime.options().mode == Mode::fftw || (!starts_engine && all_.site.expired())) return;
  const Lifecycle::Access& engine = engine_.emplace(runtime.lifecycle());
  if (engine) engine->pins().drop_stale();
  for (auto& [host, array] : all_.arrays) {
    if (array.site() == nullptr || &array.site()->engine() == engine.engine().get()) continue;
    array.leave_site(static_cast<bool>(engine));
    all_.site.reset();
  }
}

Visit::~Visit() { attached_arrays = all_.arrays.size(); }

void Visit::attach(void* host, const Geometry& geometry) {
  const auto address = reinterpret_cast<std::uintptr_t>(host);
  if (address == 0 || address % real_size(geometry.precision).size() != 0) {
    throw Failure(FFTLIFT_BAD_ARGUMENT, "the array is null, or not aligned as its numbers are");
  }
  if (const auto others = arrays_over({AddressRange::of(host, geometry.bytes())});
      !others.empty()) {
    throw Failure(FFTLIFT_OVERLAP, fmt::format("the array overlaps the one attached at {}",
                                               fmt::ptr(others[0]->host())));
  }
  std::shared_ptr<Site> site = all_.site.lock();
  if (!site && engine_ && *engine_) all_.site = site = std::make_shared<Site>(engine_->engine());
  Array& array =
      all_.arrays.try_emplace(host, static_cast<std::byte*>(host), geometry, site).first->second;
  try {
    array.make_current_in_shards();
  } catch (...) {
    all_.arrays.erase(host);
    throw;
  }
}

void Visit::release(const void* host) {
  Array& found = array(host);
  // It is detached even if its contents are lost.
  const auto node = all_.arrays.extract(host);
  found.make_current_on_host();
}

Array& Visit::array(const void* host) {
  const auto found = all_.arrays.find(host);
  if (found == all_.arrays.end()) {
    throw Failure(FFTLIFT_UNKNOWN_ARRAY, fmt::format("no array is attached at {}", host));
  }
  return found->second;
}

std::vector<Array*> Visit::arrays_over(const std::vector<AddressRange>& ranges) {
  std::vector<Array*> found;
  for (auto& [host, array] : all_.arrays) {
    if (overlaps_any(array, ranges)) found.push_back(&array);
  }
  return found;
}

bool touches_any(const std::vector<AddressRange>& ranges) {
  const std::lock_guard lock(residence().mutex);
  return std::ranges::any_of(residence().arrays,
                             [&](const auto& each) { return overlaps_any(each.second, ranges); });
}

}  // namespace fftlift::resident
