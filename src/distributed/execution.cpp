#include "distributed/execution.h"

#include <fmt/format.h>

#include "system/job.h"

namespace fftlift::distributed {
namespace {

// Neighbouring ranks get the same one, so that their slabs adjoin.
Index gpu_for_rank(const Gpus& gpus) {
  if (gpus.size() == 1) return 0;
  const Rank rank = rank_from_environment();
  return std::ssize(gpus) * rank.local / rank.local_count;
}

Standing standing_after(const std::exception_ptr& failure, Standing declined) {
  try {
    std::rethrow_exception(failure);
  } catch (const DeviceError& error) {
    if (error.cause() == DeviceError::Cause::lost) return Standing::never;
    return error.cause() == DeviceError::Cause::declined ? declined : Standing::lacks_memory;
  } catch (const std::exception&) {
    return Standing::never;
  }
}

std::string text_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return "";
  } catch (const std::exception& error) {
    return fmt::format(": {}", error.what());
  }
}

}  // namespace

DistributedExecution::DistributedExecution(Engine& engine, DistributedPlan& plan,
                                           const Arrays& arrays)
    : engine_(engine),
      plan_(plan),
      arrays_(arrays),
      rank_(plan.ranks().rank()),
      gpu_(gpu_for_rank(engine.gpus())),
      workspace_(engine.gpus(), Workspace::Life::one_execute),
      launcher_(workspace_.gpu(gpu_)) {}

Vote DistributedExecution::run(Accepts accepts) {
  if (const Vote outcome = prepare(accepts); !outcome.is_ready()) return outcome;
  const Vote outcome = transform();
  return {outcome.is_ready() ? Standing::ready : Standing::never, outcome.rank};
}

bool DistributedExecution::is_direct() const {
  return !pins_.empty() && !is_out_of_core() &&
         !std::ranges::contains(pins_, HostAccess::staged, &PinCache::Use::access);
}

Vote DistributedExecution::transform() {
  Vote outcome{Standing::ready, 0};
  bool writes_output = false;
  const auto next = [&](bool is_last, FunctionRef<void()> work) {
    if (!outcome.is_ready()) return;
    writes_output = is_last;
    outcome = step([&] {
      work();
      return Standing::ready;
    });
  };
  const std::size_t passes = schedule().passes().size();
  if (!is_out_of_core()) next(false, [&] { move_slab(Side::in); });
  for (std::size_t pass = 0; pass < passes; ++pass) {
    if (pass > 0) next(false, [&] { exchange(pass); });
    // A single pass is the engine's own execute, which looks after the input.
    if (schedule().passes()[pass].axes != SlabPass::Axes::none)
      next(is_out_of_core() && pass > 0 && pass + 1 == passes, [&] { compute(pass); });
  }
  if (!is_out_of_core()) next(true, [&] { move_slab(Side::out); });
  if (outcome.is_ready() || !writes_output) return outcome;
  const bool is_whole = !slab_range(Side::in).overlaps(slab_range(Side::out));
  if (vote(plan_.ranks(), is_whole ? Standing::ready : Standing::never).is_ready()) return outcome;
  stop_process(
      fmt::format("the GPU of rank {} failed after the input of an fftw_mpi plan was partly "
                  "overwritten, so no right answer is left to give{}",
                  outcome.rank, text_of(error())));
}

void DistributedExecution::move_slab(Side side) {
  const Cut& cut = schedule().cut(side);
  const Index count = cut.of(rank_).count;
  if (count == 0) return;
  // The padding of real rows is read with them, but not written.
  const AddressRange slab = slab_range(side);
  const HostBox box =
      side == Side::in ? HostBox{{}, slab.bytes()} : pack(schedule().slab(side, rank_)).box;
  const std::size_t pass = side == Side::in ? 0 : schedule().passes().size() - 1;
  BoxCopy copy = workspace_.staged_copy(
      gpu_, slab.data(), box,
      address(group(), pass, side) + box.bytes() / count * schedule().start_in_group(cut, rank_));
  copy.direct = (side == Side::in ? pins_.front() : pins_.back()).access() != HostAccess::staged &&
                suits_dma(box);
  try {
    move(side, copy);
  } catch (const DeviceError&) {
    // An array that another thread frees just now can make one call fail, until its pin is gone.
    engine_.pins().drop_stale();
    move(side, copy);
  }
}

void DistributedExecution::move(Side side, const BoxCopy& copy) {
  Pipeline pipeline{.tiles = {{}}};
  (side == Side::in ? pipeline.tiles[0].uploads : pipeline.tiles[0].downloads).push_back(copy);
  engine_.pipelines().run(pipeline);
}

void DistributedExecution::exchange(std::size_t pass) {
  const Exchange& exchange = work().exchanges[pass];
  const auto from = [&](Index group) -> const std::byte* {
    return address(group, pass - 1, Side::out);
  };
  ExchangeMemory memory{from, from(group()), address(group(), pass, Side::in), staging_};
  const TraceRange range(workspace_.stream(gpu_), "exchange");
  if (!is_out_of_core()) memory.within = &workspace_.stream(gpu_);
  if (!is_out_of_core() && !staging_.empty()) {
    memory.up = &workspace_.link(gpu_, Side::in);
    memory.down = &workspace_.link(gpu_, Side::out);
    for (const auto* messages : {&exchange.sends, &exchange.receives}) {
      for (const Piece& piece : *messages)
        engine_.pipelines().count_traffic(piece.width * piece.rows);
    }
  }
  run_exchange(exchange, memory, plan_.ranks(), failure_);
}

void DistributedExecution::compute(std::size_t pass) {
  const Index length = schedule().group_length(schedule().passes()[pass].cut, group());
  if (!leads() || length == 0) return;
  std::byte* in = address(rank_, pass, Side::in);
  if (is_out_of_core()) {
    engine_.execute(bind(schedule().local_problem(pass, length, true),
                         {{in}, {address(rank_, pass, Side::out)}}));
    return;
  }
  const Bytes size = work().buffer_size;
  Bindings bindings{.work = memory_of(rank_) + size * 2};
  bindings[Buffer::first] = in;
  bindings[Buffer::second] = memory_of(rank_) + (in == memory_of(rank_) ? size : Bytes{});
  const TraceRange range(workspace_.stream(gpu_), "compute");
  launcher_.enqueue(work().passes[pass].kernels, schedule().problem().precision, bindings,
                    workspace_.stream(gpu_));
}

Vote DistributedExecution::step(FunctionRef<Standing()> work, Standing declined) {
  Standing own = Standing::never;
  failure_.attempt([&] { own = work(); });
  failure_.attempt([&] { workspace_.synchronize(); });
  if (error()) {
    workspace_.drain();
    own = standing_after(error(), declined);
  }
  return vote(plan_.ranks(), own);
}

// Out of core, a pass goes from one scratch buffer to the other, and an exchange goes back. The
// first starts in the program's input and the last ends in its output.
std::byte* DistributedExecution::address(Index group, std::size_t pass, Side side) const {
  if (!is_out_of_core())
    return memory_of(group) + work().offsets.at(group)[pass][std::to_underlying(side)];
  const bool moves = schedule().passes()[pass].axes != SlabPass::Axes::none;
  if (pass == 0 && (side == Side::in || !moves)) return arrays_.in[0];
  if (pass + 1 == schedule().passes().size() && (side == Side::out || !moves))
    return arrays_.out[0];
  return area_->on_host.data() + (side == Side::in ? Bytes{} : work().buffer_size);
}

std::byte* DistributedExecution::memory_of(Index group) const {
  return group == rank_ ? area_->own->data() : area_->opened.at(group)->data();
}

AddressRange DistributedExecution::slab_range(Side side) const {
  const Cut& cut = schedule().cut(side);
  return AddressRange::of(arrays_.on(side)[0], schedule().slab_bytes(cut, cut.of(rank_).count));
}

}  // namespace fftlift::distributed
