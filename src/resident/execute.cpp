// FFTW's execute calls, while some arrays are resident.
#include <fmt/format.h>

#include <cmath>

#include "core/notation.h"
#include "resident/operations.h"
#include "resident/residence.h"

namespace fftlift::resident {
namespace {

Array* sole_container(const std::vector<Array*>& arrays, const std::vector<AddressRange>& spans) {
  const auto within = [&](AddressRange span) { return arrays[0]->range().contains(span); };
  return arrays.size() == 1 && std::ranges::all_of(spans, within) ? arrays[0] : nullptr;
}

// Returns the GPUs that ran it, or 0 once the host has all that it needs to.
int run_or_fetch(const Call& call) {
  const auto in_spans = spans_of(call, Side::in);
  const auto out_spans = spans_of(call, Side::out);
  Visit visit;
  const auto read = visit.arrays_over(in_spans);
  const auto written = visit.arrays_over(out_spans);
  Array* in = sole_container(read, in_spans);
  Array* out = sole_container(written, out_spans);
  int gpus = 0;
  try {
    if (in != nullptr && out != nullptr) gpus = transform_in_shards(call, *in, *out);
    if (gpus == 0) {
      for (Array* array : read) array->make_current_on_host();
      const Bytes bytes = layout_of(call.problem, Side::out).bytes();
      for (Array* array : written) {
        if (array != out || bytes < array->range().bytes()) array->make_current_on_host();
        array->written_on_host();
      }
    }
  } catch (...) {
    for (Array* array : written) array->lose();
    throw;
  }
  for (Array* array : written)
    array->show_face(layout_of(call.problem, Side::out).element != Element::real);
  return gpus;
}

// An execute cannot return an error, and must not leave numbers that look like a result.
void poison_output(const Call& call) {
  const Layout layout = layout_of(call.problem, Side::out);
  const HostBox box = pack(layout).box;
  const std::vector<std::byte> not_numbers((64_KiB).size(), std::byte{0xff});
  for (int plane = 0; plane < layout.planes(); ++plane) {
    for (Bytes first; first < box.bytes(); first += 64_KiB) {
      scatter(box, call.arrays.out[static_cast<std::size_t>(plane)], first,
              std::min(64_KiB, box.bytes() - first), not_numbers.data());
    }
  }
}

}  // namespace

bool execute(const Plan& plan, const Arrays& arrays) {
  Runtime& runtime = Runtime::get();
  const Stopwatch stopwatch;
  const Call call = bind(plan.problem, arrays);
  try {
    if (!touches_any(spans_of(call, Side::in)) && !touches_any(spans_of(call, Side::out)))
      return false;
    int gpus = 0;
    on_large_stack([&] { gpus = run_or_fetch(call); });
    if (gpus > 0) runtime.count_resident(plan, gpus, stopwatch.elapsed());
    return gpus > 0;
  } catch (const std::exception& error) {
    if (dynamic_cast<const DeviceError*>(&error) != nullptr) runtime.count_failure(error);
    static constinit std::atomic<bool> has_warned{false};
    if (!has_warned.exchange(true)) {
      log(LogLevel::warn,
          fmt::format("the result of {} is NaN: {}", to_text(call.problem), error.what()));
    }
    poison_output(call);
    return true;
  }
}

}  // namespace fftlift::resident
