#include "resident/transform.h"

#include <fmt/format.h>

#include "resident/error.h"

namespace fftlift::resident {
namespace {

bool contains(const ResidentArray& array, const std::vector<AddressRange>& spans) {
  return std::ranges::all_of(spans,
                             [&](AddressRange span) { return array.range().contains(span); });
}

DeviceSide place_of(const Call& call, Side side, const ResidentArray& array) {
  const Planes& planes = call.arrays.on(side);
  const Index real = real_size(call.problem.precision).count;
  return {array.geometry().in(domain_of(call.problem, side)), (planes[0] - array.host()) / real,
          call.problem.is_split(side) ? (planes[1] - planes[0]) / real
                                      : element_width(call.problem, side) - 1};
}

bool keeps_input(const Problem& problem) {
  return problem.placement == Placement::separate &&
         (problem.kind != Kind::c2r || problem.keeps_input);
}

// This catches what the watch on `free` cannot see, such as an array on the stack.
void warn_if_rewritten(const ResidentArray& array) {
  static constinit std::atomic<bool> has_warned{false};
  if (!array.device()->is_valid() || !array.has_new_first_bytes() || has_warned.exchange(true))
    return;
  log(LogLevel::warn,
      fmt::format(
          "the array attached at {} has changed on the host, but transforms use its copy on the "
          "GPU: "
          "call fftlift_send after changing it, and fftlift_release before reusing its memory",
          fmt::ptr(array.host())));
}

}  // namespace

Transform::Transform(const Call& call, const AttachedArrays& arrays)
    : call_(call),
      spans_{spans_of(call, Side::in), spans_of(call, Side::out)},
      read_(arrays.over(spans_[0])),
      written_(arrays.over(spans_[1])),
      touched_(read_),
      parts_(find_parts()) {
  touched_.append_range(written_);
  for (const SharedArray& array : touched_) array->count_host_user(1);
}

std::vector<Transform::Part> Transform::find_parts() const {
  const Index count = std::ssize(read_);
  if (count == 0 || read_.size() != written_.size()) return {};
  const Bytes in_step = read_[0]->range().bytes();
  const Bytes out_step = written_[0]->range().bytes();
  Problem problem = call_.problem;
  if (count > 1) {
    const Bytes real = real_size(problem.precision);
    const auto components = std::ranges::find_if(problem.batch, [&](const Axis& axis) {
      const Index each = axis.length / count;
      return axis.length % count == 0 && real * axis.in * each == in_step &&
             real * axis.out * each == out_step;
    });
    if (components == problem.batch.end()) return {};
    components->length /= count;
    problem = canonical(problem);
  }
  std::vector<Part> parts;
  for (std::size_t i = 0; i < read_.size(); ++i) {
    const auto shifted = [&](const Planes& planes, Bytes step) {
      const Bytes offset = step * static_cast<Index>(i);
      return Planes{planes[0] + offset, planes[1] == nullptr ? nullptr : planes[1] + offset};
    };
    const auto& [call, in, out] = parts.emplace_back(Part{
        bind(problem, {shifted(call_.arrays.in, in_step), shifted(call_.arrays.out, out_step)}),
        read_[i].get(), written_[i].get()});
    const bool feeds_another = in != out && std::ranges::contains(read_, written_[i]);
    if (in->gpus() == nullptr || in->gpus() != out->gpus() || in->shards() != out->shards() ||
        feeds_another || in->geometry().precision != problem.precision ||
        out->geometry().precision != problem.precision ||
        !contains(*in, spans_of(call, Side::in)) || !contains(*out, spans_of(call, Side::out)))
      return {};
  }
  return parts;
}

int Transform::run_on_gpus() {
  if (parts_.empty()) return 0;
  for (const Part& part : parts_) {
    if (part.call.arrays.in[0] == part.in->host()) warn_if_rewritten(*part.in);
  }
  // For all components at once, so that their pointwise calls are fused.
  std::vector<const DeviceArray*> arrays(touched_.size());
  std::ranges::transform(touched_, arrays.begin(), &ResidentArray::device);
  parts_[0].in->gpus()->queue.flush(std::move(arrays));

  for (const Part& part : parts_) {
    const bool has_spoilt_input = &part != parts_.data() && !keeps_input(call_.problem);
    try {
      run(part);
    } catch (const DeviceError& error) {
      if (is_device_lost(error) || has_spoilt_input || part.in->is_lost()) rethrow_as_loss(error);
      return 0;
    }
  }
  return static_cast<int>(parts_[0].in->shards());
}

void Transform::run(const Part& part) {
  const auto& [call, in, out] = part;
  Engine& engine = *in->gpus()->engine;
  const DeviceSide target = place_of(call, Side::out, *out);
  const bool is_input_shuffled = in->device()->is_valid() && in->order() == Order::shuffled;
  const auto schedule = engine.schedule_for(
      call.problem, DeviceLayout{{place_of(call, Side::in, *in), target},
                                 in->shards(),
                                 is_input_shuffled ? Order::shuffled : Order::natural,
                                 in == out,
                                 in->shards() > 1 && engine.may_shard()});
  if (schedule->schedule.route != Route::fftw) {
    in->make_current_on_gpus();
    if (in != out && fills(call.problem, target.geometry)) out->written_on_gpus(Order::natural);
    out->make_current_on_gpus();
  }
  engine.execute(schedule, {{{{.on_device = in->device()}, {.on_device = out->device()}}}});
  out->written_on_gpus(out->order());
  out->set_domain(target.geometry.domain);
}

void Transform::wait_for_gpus() const { parts_[0].in->gpus()->workspace.synchronize(); }

bool Transform::is_filled(const ResidentArray& output) const {
  const auto part = std::ranges::find(parts_, &output, &Part::out);
  return (part != parts_.end() || contains(output, spans_[1])) &&
         fills(part != parts_.end() ? part->call.problem : call_.problem,
               output.geometry().in(domain_of(call_.problem, Side::out)));
}

void Transform::fetch_input() {
  for (const SharedArray& array : read_) array->make_current_on_host();
  for (const SharedArray& array : written_) {
    if (!is_filled(*array)) array->make_current_on_host();
  }
}

void Transform::fetch_output() {
  for (const SharedArray& array : written_) array->make_current_on_host();
}

void Transform::written_on_host() {
  for (const SharedArray& array : written_) {
    array->set_domain(domain_of(call_.problem, Side::out));
    array->written_on_host();
  }
}

void Transform::lose_output() {
  for (const SharedArray& array : written_) array->lose();
  const Layout layout = layout_of(call_.problem, Side::out);
  const HostBox box = pack(layout).box;
  const std::vector<std::byte> not_numbers((64_KiB).size(), std::byte{0xff});
  for (int plane = 0; plane < layout.planes(); ++plane) {
    for (Bytes first; first < box.bytes(); first += 64_KiB) {
      scatter(box, call_.arrays.out[static_cast<std::size_t>(plane)], first,
              std::min(64_KiB, box.bytes() - first), not_numbers.data());
    }
  }
}

void Transform::poison_stale_copies() {
  for (const SharedArray& array : touched_) {
    array->count_host_user(-1);
    array->note_first_bytes();
    array->poison_if_stale();
  }
}

}  // namespace fftlift::resident
