#include "resident/attached_arrays.h"

#include <fmt/format.h>

#include "resident/attached.h"
#include "resident/error.h"

namespace fftlift::resident {
namespace {

constexpr AddressRange everywhere{0, UINTPTR_MAX};

}  // namespace

AttachedArrays::AttachedArrays(ArrayRegistry& registry, const AttachedArrays* parent)
    : registry_(registry) {
  if (parent != nullptr) gpus_ = parent->gpus_;
}

void AttachedArrays::attach(void* host, const Geometry& geometry, Index components,
                            const std::shared_ptr<Engine>& engine) {
  const AddressRange whole = AddressRange::of(host, geometry.bytes() * components);
  require(host != nullptr && whole.begin % real_size(geometry.precision).size() == 0,
          "the array is null, or not aligned as its numbers are");
  if (const Field others = over({whole}); !others.empty()) {
    throw Failure(FFTLIFT_OVERLAP, fmt::format("the array overlaps the one attached at {}",
                                               fmt::ptr(others[0]->field().data())));
  }
  std::shared_ptr<ResidentGpus> gpus = gpus_.lock();
  if (!gpus && engine) gpus_ = gpus = std::make_shared<ResidentGpus>(engine);
  Field field;
  for (Index i = 0; i < components; ++i)
    field.push_back(std::make_shared<ResidentArray>(whole.data() + geometry.bytes() * i, geometry,
                                                    whole, gpus));
  for (const SharedArray& array : field) array->make_current_on_gpus();
  smallest_attached = std::min(smallest_attached.load(), whole.bytes().size());
  for (const SharedArray& array : field) {
    registry_.attach(array->range(), array);
    ++attached_arrays;
  }
}

void AttachedArrays::detach(const Field& field) {
  for (const SharedArray& array : field) {
    registry_.detach(array->range());
    --attached_arrays;
    array->leave_gpus(true);
  }
}

Field AttachedArrays::find(const void* handle) const {
  Field found = over({AddressRange::of(handle, {1})});
  return !found.empty() && handle == component_handle(*found[0]) ? found : find_whole(handle);
}

Field AttachedArrays::find_whole(const void* host) const {
  const Field found = over({AddressRange::of(host, {1})});
  if (found.empty())
    throw Failure(FFTLIFT_UNKNOWN_ARRAY, fmt::format("no array is attached at {}", host));
  const ResidentArray& array = *found[0];
  if (host == array.field().data()) return over({array.field()});
  if (host == component_handle(array))
    throw Failure(FFTLIFT_UNKNOWN_ARRAY, "this takes the whole field, and not a component");
  throw Failure(
      FFTLIFT_UNKNOWN_ARRAY,
      fmt::format("no array is attached at {}, which is a part of the one at {}{}", host,
                  fmt::ptr(array.field().data()),
                  host == array.host() ? "; name a component with fftlift_component" : ""));
}

Field AttachedArrays::over(const std::vector<AddressRange>& ranges) const {
  Field found;
  for (const AddressRange range : ranges) {
    for (const auto& attachment : registry_.attachments_over(range))
      found.push_back(std::static_pointer_cast<ResidentArray>(attachment));
  }
  std::ranges::sort(found, {}, &ResidentArray::host);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

void AttachedArrays::keep_to(const Engine* engine) {
  const auto gpus = gpus_.lock();
  if (!gpus || gpus->engine.get() == engine) return;
  for (const SharedArray& array : over({everywhere})) array->leave_gpus(engine != nullptr);
  gpus_.reset();
}

void AttachedArrays::leave_gpus() {
  for (const SharedArray& array : over({everywhere})) array->save_and_leave_gpus();
  gpus_.reset();
  has_left_gpus_ = true;
}

}  // namespace fftlift::resident
