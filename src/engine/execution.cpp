#include "engine/execution.h"

#include <fmt/format.h>

#include "core/host.h"
#include "core/notation.h"
#include "core/text.h"
#include "engine/fold.h"

namespace fftlift {

Execution::Execution(Engine& engine, Itinerary& itinerary, const Call& call, const Claim& claim,
                     const std::byte* filter)
    : engine_(engine),
      itinerary_(itinerary),
      passes_(itinerary.schedule.passes),
      call_(call),
      claim_(claim),
      filter_(filter) {}

bool Execution::run() {
  try {
    run_passes();
    return direct_;
  } catch (const std::exception& error) {
    if (!has_overwritten_input_) throw;
    stop_process(
        fmt::format("the GPU failed after the input of {} was partly overwritten, so no right "
                    "answer is left to give: {}",
                    to_text(call_.problem), error.what()));
  }
}

void Execution::run_passes() {
  make_programs();
  acquire_buffers();
  if (filter_ != nullptr) upload_filter();
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const Pass& pass = passes_[index];
    if (!pass.folds) {
      run_pass(index);
      continue;
    }
    acquire_plans();
    if (writes_input(pass)) has_overwritten_input_ = true;
    fold_spectra(pass.problem, planes(pass.from), planes(pass.to), engine_.mover().crew());
  }
}

void Execution::make_programs() {
  if (itinerary_.is_sharded()) sharded_ = engine_.sharded(sharded_shape(passes_[0].problem));
  const LeafLock lock(itinerary_.making_programs);
  for (std::size_t i = itinerary_.passes.size(); i < passes_.size(); ++i) {
    itinerary_.passes.emplace_back(passes_[i], sharded_ ? sharded_->string_order() : StringOrder{});
  }
}

void Execution::acquire_buffers() {
  if (const Bytes bytes = itinerary_.schedule.host_scratch; bytes > Bytes{}) {
    if (bytes > available_host_memory()) {
      throw DeviceError(DeviceError::Cause::no_memory,
                        "the host has no room for " + to_text(bytes) + " of scratch space");
    }
    scratch_ = Pages(bytes);
  }
  for (const auto& gpu : engine_.gpus()) {
    Bytes data;
    Index lanes = 0;
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      const Tiling& tiling = passes_[i].tiling;
      if (std::ssize(stations_) >= tiling.gpus) continue;
      const auto& [first, second] = itinerary_.passes[i].scratch;
      data = std::max(data, (first + second) * tiling.lanes);
      lanes = std::max<Index>(lanes, tiling.lanes);
    }
    if (lanes == 0) break;
    stations_.push_back({*gpu, ProgramRunner(*gpu), gpu->borrow(data)});
    for (Index i = 0; i < lanes; ++i) stations_.back().streams.push_back(gpu->stream());
    if (lanes > 1) stations_.back().links = {gpu->stream(), gpu->stream()};
  }
}

void Execution::acquire_plans() {
  if (!work_sizes_.empty()) return;
  work_sizes_.assign(passes_.size(), sharded_ ? sharded_->work_size() : Bytes{});
  const auto for_each_pass_on = [&](const Station& station, auto visit) {
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      if (&station - stations_.data() < passes_[i].tiling.gpus) visit(i);
    }
  };
  for (Station& station : stations_) {
    for_each_pass_on(station, [&](std::size_t i) {
      for (const TileProgram& program : itinerary_.passes[i].programs) {
        work_sizes_[i] = std::max(work_sizes_[i], station.runner.prepare(program[0].before));
      }
    });
  }
  for (Station& station : stations_) {
    Bytes work;
    for_each_pass_on(station, [&](std::size_t i) {
      work = std::max(work, work_sizes_[i] * passes_[i].tiling.lanes);
    });
    station.work = station.gpu.borrow(work);
  }
}

void Execution::upload_filter() {
  const HostBox box{{}, filter_bytes(call_.problem)};
  Trip trip{.tiles = {{}}};
  for (Station& station : stations_) {
    station.filter = station.gpu.borrow(box.bytes());
    trip.tiles[0].uploads.push_back({const_cast<std::byte*>(filter_), &box, station.filter->data(),
                                     &station.gpu, station.streams[0].get()});
  }
  engine_.mover().run(trip);
}

void Execution::run_pass(std::size_t index) {
  const Pass& pass = passes_[index];
  const Tiling& tiling = pass.tiling;
  Trip trip{.lanes = static_cast<std::size_t>(tiling.sharded ? 1 : tiling.gpus * tiling.lanes)};
  const auto lane_of = [&](std::size_t tile) { return static_cast<Index>(tile % trip.lanes); };
  trip.tiles.resize(itinerary_.passes[index].tiles.size());
  for (std::size_t tile = 0; tile < trip.tiles.size(); ++tile) {
    trip.tiles[tile] = {moves_of(index, tile, lane_of(tile), Side::in),
                        moves_of(index, tile, lane_of(tile), Side::out)};
  }
  trip.prepare = [this] { acquire_plans(); };
  trip.compute = [&](std::size_t tile) { compute(index, tile, lane_of(tile)); };
  if (!is_pinned(pass.to)) {
    const Move& sample = trip.tiles.back().downloads.back();
    trip.fresh_output = !is_in_memory(sample.host + sample.box->offset + sample.box->run / 2);
  }
  if (writes_input(pass)) trip.has_written = &has_overwritten_input_;
  engine_.mover().run(trip);
}

std::vector<Move> Execution::moves_of(std::size_t index, std::size_t tile, Index lane_index,
                                      Side side) {
  const Pass& pass = passes_[index];
  const PassPrograms& programs = itinerary_.passes[index];
  const HostArray array = side == Side::in ? pass.from : pass.to;
  const Bytes offset = programs.tiles[tile].offset[static_cast<std::size_t>(side)];
  std::vector<Move> moves;
  for (std::size_t part = 0; const TilePart& program : programs.of(tile)) {
    const Lane on = lane(index, lane_index, part++);
    for (const auto& [plane, box, image] : program.transfers(side)) {
      const bool direct = is_pinned(array) && suits_dma(box);
      direct_ = direct_ && direct;
      // Direct downloads are in order without a queue of their own, which saves two calls.
      const bool queues = pass.tiling.lanes > 1 && (side == Side::in || !direct);
      moves.push_back(
          {planes(array)[plane] + offset, &box, on.bindings.address(image, pass.problem.precision),
           &on.station->gpu, on.stream,
           queues ? on.station->links[static_cast<std::size_t>(side)].get() : on.stream, direct});
    }
  }
  return moves;
}

void Execution::compute(std::size_t index, std::size_t tile, Index lane_index) {
  const Problem& problem = passes_[index].problem;
  const PassPrograms& programs = itinerary_.passes[index];
  const TileProgram& program = programs.of(tile);
  const auto enqueue = [&](Program TilePart::*stage) {
    for (std::size_t part = 0; part < program.size(); ++part) {
      Lane on = lane(index, lane_index, part);
      on.bindings.first_phase = programs.tiles[tile].first_phase;
      on.station->runner.enqueue(program[part].*stage, problem.precision, on.bindings, *on.stream);
    }
  };
  enqueue(&TilePart::before);
  if (!sharded_) return;
  std::vector<ShardMemory> shards;
  for (std::size_t part = 0; part < program.size(); ++part) {
    Lane on = lane(index, lane_index, part);
    shards.push_back({on.bindings[program[part].shard], on.bindings.work, on.stream});
  }
  sharded_->run(shards, problem.kind == Kind::c2r ? Order::shuffled : Order::natural,
                problem.direction);
  enqueue(&TilePart::after);
}

// Consecutive lanes are on different GPUs.
Execution::Lane Execution::lane(std::size_t pass, Index lane_index, std::size_t part) {
  const Tiling& tiling = passes_[pass].tiling;
  Station& station = stations_[static_cast<std::size_t>(lane_index % tiling.gpus) + part];
  const Index depth = lane_index / tiling.gpus;
  const auto& [first, second] = itinerary_.passes[pass].scratch;
  Bindings bindings;
  bindings[Buffer::first] = station.data->data() + (first + second) * depth;
  bindings[Buffer::second] = bindings[Buffer::first] + first;
  if (station.work) bindings.work = station.work->data() + work_sizes_[pass] * depth;
  if (station.filter) bindings[Buffer::filter] = station.filter->data();
  return {&station, station.streams[static_cast<std::size_t>(depth)].get(), bindings};
}

// Every array gets a second plane, as a pass may take a real row for complex pairs.
Planes Execution::planes(HostArray array) const {
  const Problem& problem = call_.problem;
  const Bytes real = real_size(problem.precision);
  if (array == HostArray::scratch) return {scratch_.data(), scratch_.data() + real};
  const Side side = array == HostArray::input ? Side::in : Side::out;
  const Planes& given = call_.arrays.on(side);
  if (problem.is_split(side)) return given;
  const bool is_real = element_width(problem, side) == 1;
  return {given[0], given[0] + real * (is_real ? problem.axes.back().stride(side) : 1)};
}

bool Execution::is_pinned(HostArray array) const {
  return array != HostArray::scratch &&
         claim_.is_pinned(array == HostArray::input ? Side::in : Side::out);
}

bool Execution::writes_input(const Pass& pass) const {
  return pass.to == HostArray::input ||
         (pass.to == HostArray::output && call_.problem.placement != Placement::separate);
}

}  // namespace fftlift
