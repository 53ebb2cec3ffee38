#include "resident/residence.h"

#include <fmt/format.h>

#include "resident/error.h"

namespace fftlift::resident {

struct Residence {
  Mutex<level::resident> mutex;  // held by each Visit
  std::map<const void*, Array> arrays;
  std::weak_ptr<Site> site;
  bool is_exiting = false;
};

namespace {

// A child takes over its parent's arrays, but not the lock, which another thread may have held.
Residence& residence() {
  static constinit PerProcess<Residence> all;
  return all.get([](Residence* parent) {
    return parent == nullptr ? Residence{} : Residence{{}, std::move(parent->arrays), parent->site};
  });
}

// So that a child finds the map whole.
void change_map(FunctionRef<void()> change) {
  if (!between_forks(change)) change();
}

// CUDA's exit handlers come before those that the program registered earlier.
void leave_gpus_at_exit() {
  try {
    if (attached_arrays > 0) on_large_stack([] { Visit().leave_gpus(); });
  } catch (const std::exception& error) {
    log(LogLevel::info, error.what());
  }
}

bool overlaps_any(const Array& array, const std::vector<AddressRange>& ranges) {
  return std::ranges::any_of(ranges,
                             [&](AddressRange range) { return range.overlaps(array.range()); });
}

}  // namespace

Visit::Visit(bool starts_engine) : all_(residence()), lock_(all_.mutex) {
  Runtime& runtime = Runtime::get();
  const bool has_site = !all_.site.expired();
  if (runtime.options().mode == Mode::fftw || all_.is_exiting || (!starts_engine && !has_site))
    return;
  const Lifecycle::Access& engine = engine_.emplace(
      runtime.lifecycle(), has_site ? Lifecycle::Need::for_data : Lifecycle::Need::optional);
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
  std::map<const void*, Array> added;
  added.try_emplace(host, static_cast<std::byte*>(host), geometry, site)
      .first->second.make_current_in_shards();
  change_map([&] { all_.arrays.merge(added); });
  if (site) set_before_exit(leave_gpus_at_exit);
}

void Visit::release(const void* host) {
  Array& found = array(host);
  // It is detached even if its contents are lost.
  decltype(all_.arrays)::node_type node;
  change_map([&] { node = all_.arrays.extract(host); });
  found.make_current_on_host();
}

void Visit::leave_gpus() {
  for (auto& [host, array] : all_.arrays) array.save_and_leave_site();
  all_.site.reset();
  all_.is_exiting = true;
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
  const ResidentLock lock(residence().mutex);
  return std::ranges::any_of(residence().arrays,
                             [&](const auto& each) { return overlaps_any(each.second, ranges); });
}

}  // namespace fftlift::resident
