#include "device/host_steps.h"
#include "resident/broadcast.h"
#include "resident/error.h"
#include "resident/operations.h"

namespace fftlift::resident {
namespace {

using Work = Assignment<ResidentArray*>;

std::vector<ResidentArray*> sources_of(const Work& work) {
  std::vector<ResidentArray*> sources{work.x, work.y, work.w};
  std::erase(sources, nullptr);
  return sources;
}

// A padded array that is only written takes the domain that its operands need.
Geometry result_geometry(const Work& work) {
  const auto sources = sources_of(work);
  Geometry result = work.z->geometry();
  bool is_complex = work.a.im != 0 || work.b.im != 0;
  bool has_half_rows = false;
  for (const ResidentArray* source : sources) {
    const Index columns = source->geometry().shape().back();
    is_complex = is_complex || source->geometry().is_complex();
    has_half_rows = has_half_rows || (columns != 1 && columns != result.lengths.back());
  }
  if (!std::ranges::contains(sources, work.z))
    result.domain = is_complex || has_half_rows ? Domain::spectral : Domain::spatial;
  for (const ResidentArray* source : sources) check_broadcast(source->geometry(), result);
  if (is_complex && !result.is_complex())
    throw Failure(FFTLIFT_MISMATCH,
                  "a complex result does not fit an array of " + describe(result));
  return result;
}

void run(const Work& work, const Geometry& result, const Broadcast& broadcast) {
  ResidentArray& z = *work.z;
  z.set_domain(result.domain);
  PointwiseQueue::Entry entry{
      {result.precision, result.shape(), broadcast.order()}, z.device(), {}, {}};
  for (Index shard = 0; shard < broadcast.shards(); ++shard) {
    const auto operand = [&](const ResidentArray* array) {
      return broadcast.operand(array, shard);
    };
    entry.shares.push_back({broadcast.shape(shard), work.with_operands(operand)});
  }
  if (broadcast.gpus() == nullptr) {
    run_on_host(Pointwise(result.precision, entry.shares[0].shape).add(entry.shares[0].assignment));
    return z.written_on_host();
  }
  for (const ResidentArray* source : sources_of(work)) entry.read.push_back(source->device());
  broadcast.gpus()->queue.add(std::move(entry));
  z.written_on_gpus(broadcast.order());
}

}  // namespace

void assign(const Assignment<Field>& assignment) {
  const Field& z = assignment.z;
  for (const Field* source : {&assignment.x, &assignment.y, &assignment.w}) {
    if (z.size() > 1 && source->size() == 1 && std::ranges::contains(z, source->front()))
      throw Failure(FFTLIFT_OVERLAP,
                    "a component of the result cannot be an operand for all of its components");
  }
  // Each stage covers all components, so that misuse or want of memory changes none.
  std::vector<std::pair<Work, Geometry>> parts;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const Work work =
        assignment.with_operands([&](const Field& field) { return component_for(field, z, i); });
    parts.emplace_back(work, result_geometry(work));
  }
  const auto line_up = [](const Work& work, const Geometry& result) {
    return Broadcast(*work.z, result, sources_of(work));
  };
  if (parts.size() > 1) {
    for (const auto& [work, result] : parts) line_up(work, result);
  }
  for (const auto& [work, result] : parts) run(work, result, line_up(work, result));
}

}  // namespace fftlift::resident
