#include "engine/execution.h"

#include <fmt/format.h>

#include "core/notation.h"
#include "core/text.h"
#include "engine/fold.h"
#include "system/host.h"

namespace fftlift {

using Area = Workspace::Area;

Execution::Execution(Engine& engine, CostedSchedule& costed, const Operands& operands)
    : engine_(engine),
      problem_(costed.key.problem),
      schedule_(costed.schedule),
      passes_(schedule_.passes),
      operands_(operands),
      sharded_(costed.is_sharded() ? engine.sharded(sharded_shape(passes_[0].problem)) : nullptr),
      kernels_(costed.kernels(sharded_ ? sharded_->string_order() : StringOrder{})),
      own_workspace_(engine.gpus(), Workspace::Life::one_execute),
      workspace_(costed.key.on_device ? operands.on(Side::in).on_device->workspace()
                                      : own_workspace_) {}

bool Execution::run() {
  try {
    run_passes();
    return direct_;
  } catch (const std::exception& error) {
    if (!has_overwritten_input_) throw;
    if (DeviceArray* input = operands_.on(Side::in).on_device) {
      input->invalidate();
      throw;
    }
    stop_process(
        fmt::format("the GPU failed after the input of {} was partly overwritten, so no right "
                    "answer is left to give: {}",
                    to_text(problem_), error.what()));
  }
}

void Execution::run_passes() {
  acquire_buffers();
  if (operands_.filter != nullptr) upload_filter();
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const Pass& pass = passes_[index];
    if (pass.on_device) {
      run_on_device(index, *pass.on_device);
    } else if (!pass.folds) {
      run_from_host(index);
    } else {
      acquire_plans();
      if (writes_input(pass)) has_overwritten_input_ = true;
      fold_spectra(pass.problem, view_of(pass.from).planes, view_of(pass.to).planes,
                   engine_.pipelines().copy_threads());
    }
  }
}

void Execution::acquire_buffers() {
  if (const Bytes bytes = schedule_.host_scratch; bytes > Bytes{}) {
    if (bytes > available_host_memory()) {
      throw DeviceError(DeviceError::Cause::no_memory,
                        "the host has no room for " + to_text(bytes) + " of scratch space");
    }
    scratch_ = Pages(bytes);
  }
  for (Index gpu = 0; gpu < workspace_.size(); ++gpu) {
    Bytes data;
    Index lanes = 0;
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      const Tiling& tiling = passes_[i].tiling;
      if (gpu >= tiling.gpus) continue;
      const auto& [first, second] = kernels_[i].scratch;
      data = std::max(data, (first + second) * tiling.lanes);
      lanes = std::max<Index>(lanes, tiling.lanes);
    }
    if (lanes == 0) break;
    launchers_.emplace_back(workspace_.gpu(gpu));
    workspace_.reserve(gpu, Area::data, data);
    workspace_.stream(gpu, lanes - 1);
    for (const Side side : both_sides) {
      if (lanes > 1) workspace_.link(gpu, side);
    }
  }
  if (passes_.size() > 1 && passes_[1].on_device) device_array(passes_[1].from).reserve_exchange();
}

void Execution::acquire_plans() {
  if (!work_sizes_.empty()) return;
  work_sizes_.assign(passes_.size(), sharded_ ? sharded_->work_size() : Bytes{});
  std::vector<Bytes> totals(launchers_.size());
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    const Tiling& tiling = passes_[i].tiling;
    const auto gpus = static_cast<std::size_t>(tiling.gpus);
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
      for (const TileKernels& parts : kernels_[i].shapes)
        work_sizes_[i] =
            std::max(work_sizes_[i], launchers_[gpu].prepare(parts[gpu % parts.size()].before));
    }
    for (std::size_t gpu = 0; gpu < gpus; ++gpu)
      totals[gpu] = std::max(totals[gpu], work_sizes_[i] * tiling.lanes);
  }
  for (Index gpu = 0; const Bytes total : totals) workspace_.reserve(gpu++, Area::work, total);
}

void Execution::upload_filter() {
  const HostBox box{{}, filter_bytes(problem_)};
  Pipeline pipeline{.tiles = {{}}};
  for (Index gpu = 0; gpu < std::ssize(launchers_); ++gpu) {
    pipeline.tiles[0].uploads.push_back(workspace_.staged_copy(
        gpu, operands_.filter, box, workspace_.reserve(gpu, Area::filter, box.bytes())));
  }
  engine_.pipelines().run(pipeline);
}

void Execution::run_from_host(std::size_t index) {
  const Pass& pass = passes_[index];
  const Tiling& tiling = pass.tiling;
  Pipeline pipeline{.lanes =
                        static_cast<std::size_t>(tiling.sharded ? 1 : tiling.gpus * tiling.lanes)};
  const auto lane_of = [&](std::size_t tile) { return static_cast<Index>(tile % pipeline.lanes); };
  pipeline.tiles.resize(kernels_[index].tiles.size());
  for (std::size_t tile = 0; tile < pipeline.tiles.size(); ++tile) {
    pipeline.tiles[tile] = {copies_of(index, tile, lane_of(tile), Side::in),
                            copies_of(index, tile, lane_of(tile), Side::out)};
  }
  pipeline.prepare = [this] { acquire_plans(); };
  pipeline.compute = [&](std::size_t tile) { compute(index, tile, lane_of(tile)); };
  if (view_of(pass.to).access == HostAccess::staged) {
    const BoxCopy& sample = pipeline.tiles.back().downloads.back();
    pipeline.fresh_output = !is_in_memory(sample.host + sample.box->offset + sample.box->run / 2);
  }
  if (writes_input(pass)) pipeline.has_overwritten_input = &has_overwritten_input_;
  engine_.pipelines().run(pipeline);
}

void Execution::run_on_device(std::size_t index, const OnDevice& on_device) {
  const Pass& pass = passes_[index];
  DeviceArray& from = device_array(pass.from);
  DeviceArray& to = device_array(pass.to);
  acquire_plans();
  from.reorder(on_device.order);
  if (!on_device.fills_output) to.reorder(on_device.order);
  // A c2r uses its input as scratch space.
  if (writes_input(pass) || (problem_.kind == Kind::c2r && !problem_.keeps_input))
    has_overwritten_input_ = true;
  compute(index, 0, 0);
  to.written_in(sharded_ ? other_than(on_device.order) : on_device.order);
}

std::vector<BoxCopy> Execution::copies_of(std::size_t index, std::size_t tile, Index lane_index,
                                          Side side) {
  const Pass& pass = passes_[index];
  const ArrayView array = view_of(side == Side::in ? pass.from : pass.to);
  const Bytes offset = kernels_[index].tiles[tile].offset[std::to_underlying(side)];
  std::vector<BoxCopy> copies;
  for (std::size_t part = 0; const TilePart& kernels : kernels_[index].of(tile)) {
    const Lane on = lane(index, lane_index, part++);
    for (const auto& [plane, box, image] : kernels.transfers(side)) {
      const bool direct = array.access != HostAccess::staged && suits_dma(box);
      direct_ = direct_ && direct;
      // Direct downloads are in order without a stream of their own, which saves two calls.
      const bool shares_link = pass.tiling.lanes > 1 && (side == Side::in || !direct);
      copies.push_back({array.planes[plane] + offset, &box,
                        on.bindings.address(image, pass.problem.precision),
                        &workspace_.gpu(on.gpu).info(), on.stream,
                        shares_link ? &workspace_.link(on.gpu, side) : on.stream, direct});
    }
  }
  return copies;
}

void Execution::compute(std::size_t index, std::size_t tile, Index lane_index) {
  const Pass& pass = passes_[index];
  const TileKernels& parts = kernels_[index].of(tile);
  const TraceRange range(workspace_.stream(0), "compute");
  const auto enqueue = [&](KernelList TilePart::* stage) {
    for (std::size_t part = 0; part < parts.size(); ++part) {
      Lane on = lane(index, lane_index, part);
      on.bindings.first_phase = kernels_[index].tiles[tile].first_phase;
      launchers_[static_cast<std::size_t>(on.gpu)].enqueue(parts[part].*stage, problem_.precision,
                                                           on.bindings, *on.stream);
    }
  };
  enqueue(&TilePart::before);
  if (!sharded_) return;
  std::vector<ShardMemory> shards;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    Lane on = lane(index, lane_index, part);
    shards.push_back({on.bindings[parts[part].shard], on.bindings.work, on.stream});
  }
  const Order from_host = pass.problem.kind == Kind::c2r ? Order::shuffled : Order::natural;
  sharded_->run(shards, pass.on_device ? pass.on_device->order : from_host, pass.problem.direction);
  enqueue(&TilePart::after);
}

// Consecutive lanes are on different GPUs.
Execution::Lane Execution::lane(std::size_t index, Index lane_index, std::size_t part) {
  const Pass& pass = passes_[index];
  const Index gpu = lane_index % pass.tiling.gpus + static_cast<Index>(part);
  const Index depth = lane_index / pass.tiling.gpus;
  const auto& [first, second] = kernels_[index].scratch;
  Bindings bindings;
  bindings[Buffer::first] = workspace_.address(gpu, Area::data) + (first + second) * depth;
  bindings[Buffer::second] = bindings[Buffer::first] + first;
  bindings[Buffer::filter] = workspace_.address(gpu, Area::filter);
  if (std::byte* work = workspace_.address(gpu, Area::work))
    bindings.work = work + work_sizes_[index] * depth;
  if (pass.on_device) {
    bindings[Buffer::source] = device_array(pass.from).data(gpu);
    bindings[Buffer::target] = device_array(pass.to).data(gpu);
  }
  return {gpu, &workspace_.stream(gpu, depth), bindings};
}

// Every array gets a second plane, as a pass may take a real row for complex pairs.
DeviceArray& Execution::device_array(ArrayRole role) const {
  return *operands_.on(role == ArrayRole::input ? Side::in : Side::out).on_device;
}

ArrayView Execution::view_of(ArrayRole role) const {
  const Bytes real = real_size(problem_.precision);
  if (role == ArrayRole::scratch) return {{scratch_.data(), scratch_.data() + real}};
  const Side side = role == ArrayRole::input ? Side::in : Side::out;
  ArrayView view = operands_.on(side);
  if (view.on_device == nullptr && !problem_.is_split(side)) {
    const bool is_real = element_width(problem_, side) == 1;
    view.planes[1] = view.planes[0] + real * (is_real ? problem_.axes.back().stride(side) : 1);
  }
  return view;
}

bool Execution::writes_input(const Pass& pass) const {
  return pass.to == ArrayRole::input ||
         (pass.to == ArrayRole::output && problem_.placement != Placement::separate);
}

}  // namespace fftlift
