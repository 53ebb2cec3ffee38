#include "runtime/resident_access.h"

#include "process/shield.h"
#include "resident/attached.h"

namespace fftlift {
namespace {

// CUDA's exit handlers come before those that the program registered earlier.
void leave_gpus_at_exit() {
  try {
    if (resident::attached_arrays > 0)
      on_large_stack([] { ResidentAccess().arrays().leave_gpus(); });
  } catch (const std::exception& error) {
    log(LogLevel::info, error.what());
  }
}

}  // namespace

ResidentAccess::ResidentAccess(bool starts_engine)
    : runtime_(Runtime::get()), arrays_(runtime_.attached()), lock_(arrays_.mutex) {
  const bool has_gpus = arrays_.has_gpus();
  if (runtime_.options().mode == Mode::fftw || arrays_.has_left_gpus() ||
      (!starts_engine && !has_gpus))
    return;
  const Lifecycle::Access& engine = engine_.emplace(
      runtime_.lifecycle(), has_gpus ? Lifecycle::Need::for_data : Lifecycle::Need::optional);
  if (engine) engine->pins().drop_stale();
  arrays_.keep_to(engine.engine().get());
}

ResidentAccess::~ResidentAccess() {
  for (const resident::SharedArray& array : found_) succeeds([&] { array->poison_if_stale(); });
}

resident::Field ResidentAccess::find(const void* handle) {
  resident::Field field = arrays_.find(handle);
  if (runtime_.options().verify) found_.append_range(field);
  return field;
}

void ResidentAccess::attach(void* host, const Geometry& geometry, Index components) {
  arrays_.attach(host, geometry, components, engine_ ? engine_->engine() : nullptr);
  if (arrays_.has_gpus()) set_before_exit(leave_gpus_at_exit);
}

void ResidentAccess::release(const resident::Field& field) {
  std::exception_ptr failure;
  for (const resident::SharedArray& array : field) {
    try {
      array->fetch();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }
  arrays_.detach(field);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fftlift
