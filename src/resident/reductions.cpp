#include <cmath>

#include "device/host_steps.h"
#include "device/pointwise_math.h"
#include "resident/broadcast.h"
#include "resident/operations.h"

namespace fftlift::resident {
namespace {

// One for each shard.
std::vector<Scalar> partial_results(Reduction work, ResidentArray* x, ResidentArray* y) {
  std::vector sources{x, y};
  std::erase(sources, nullptr);
  const Broadcast broadcast(*x, x->geometry(), sources);
  const auto share = [&](Index shard) {
    work.shape = broadcast.shape(shard);
    work.x = broadcast.operand(x, shard);
    work.y = broadcast.operand(y, shard);
    return work;
  };
  ResidentGpus* gpus = broadcast.gpus();
  if (gpus == nullptr) return {run_on_host(share(0))};

  gpus->queue.flush({x->device(), sources.back()->device()});
  Workspace& workspace = gpus->workspace;
  const HostBox box{{}, {sizeof(Scalar)}};
  std::vector<Scalar> results(static_cast<std::size_t>(broadcast.shards()));
  Pipeline pipeline{.tiles = {{}}};
  for (Index shard = 0; Scalar& result : results) {
    std::byte* scratch =
        workspace.reserve(shard, Workspace::Area::data, box.run * (reduction_blocks + 1));
    workspace.stream(shard).run(share(shard), scratch);
    pipeline.tiles[0].downloads.push_back(
        workspace.staged_copy(shard++, reinterpret_cast<std::byte*>(&result), box, scratch));
  }
  gpus->engine->pipelines().run(pipeline);
  return results;
}

}  // namespace

Scalar reduce(ReductionKind kind, const Field& x, const Field& y, double scale) {
  std::vector<const DeviceArray*> all;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (const ResidentArray* other = component_for(y, x, i))
      check_broadcast(other->geometry(), x[i]->geometry());
    all.push_back(x[i]->device());
  }
  // For all components at once, so that their pointwise calls are fused.
  if (ResidentGpus* gpus = x[0]->gpus()) gpus->queue.flush(all);
  const Reduction work{.kind = kind, .precision = x[0]->geometry().precision, .scale = scale};
  Complex<double> total;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (const Scalar part : partial_results(work, x[i].get(), component_for(y, x, i)))
      total = combined(kind, total, {part.re, part.im});
  }
  return {total.re, total.im};
}

double norm(const Field& x) {
  constexpr double smallest_safe = 0x1p-900;
  const double squares = reduce(ReductionKind::squares, x).re;
  if (std::isnan(squares) || (squares >= smallest_safe && std::isfinite(squares)))
    return std::sqrt(squares);
  // The squares may have left a double's range. A power of two brings them back, and is exact.
  const double scale = squares < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(reduce(ReductionKind::squares, x, {}, scale).re) / scale;
}

}  // namespace fftlift::resident
