#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/table.h"
#include "core/notation.h"
#include "core/text.h"
#include "engine/engine.h"
#include "planner/group_work.h"
#include "routing/distributed_model.h"
#include "routing/router.h"
#include "system/host.h"
#include "system/profile_file.h"

namespace fftlift::cli {
namespace {

constexpr Bytes imagined_gpu_memory = 80_GiB;

struct Subject {
  Machine machine;
  std::string name;
};

// A rank has one core unless more are given.
Resources imagined_resources(const ExplainSettings& settings, const Problem& problem, int gpus) {
  if (!problem.distribution) return {settings.cores.value_or(usable_cores()), 1, gpus, gpus};
  const auto ranks = static_cast<int>(divide_up(problem.distribution->ranks, settings.nodes));
  return part_of({settings.cores.value_or(ranks * settings.plan_threads), ranks, gpus});
}

Problem problem_for(const ExplainSettings& settings) {
  const bool implies_mpi = settings.ranks && !lowered(settings.problem).contains("mpi");
  Problem problem = parse_problem(settings.problem + (implies_mpi ? ",mpi" : ""), settings.ranks);
  const Index ranks = problem.distribution.value_or(Distribution{}).ranks;
  if (settings.ranks && *settings.ranks != ranks)
    throw BadInput(
        fmt::format("the problem has {} ranks, and --ranks gives {}", ranks, *settings.ranks));
  if (settings.nodes > ranks) throw BadInput("--nodes needs at least as many --ranks");
  return problem;
}

Subject subject_for(const ExplainSettings& settings, const Problem& problem, Options options) {
  const auto with_cores = [&](Resources resources) {
    resources.cores = settings.cores.value_or(resources.cores);
    return resources;
  };
  const Profile profile = load_profile();
  std::string name = "imagined";
  if (!settings.gpus && !problem.distribution) {
    try {
      const Engine engine(options, profile);
      const Machine& found = engine.machine();
      Machine machine = machine_for(options, found.profile, with_cores(found.resources));
      machine.limits = found.limits;
      return {machine, engine.gpus()[0]->info().name};
    } catch (const DeviceError& error) {
      name += fmt::format(", as {}", error.what());
    }
  }
  const Resources resources = imagined_resources(settings, problem, settings.gpus.value_or(1));
  options.gpu_memory = options.gpu_memory.value_or(imagined_gpu_memory / resources.sharers);
  return {machine_for(options, profile, resources), name};
}

// For a program that has no other transform.
Index first_call_on_gpu(Router router, const Costs& costs, Use use) {
  History history;
  Index call = 1;
  while (router.route(costs, use, history) == Verdict::unpaid) ++call;
  return call;
}

void add_route(Table& facts, const Router& router, const GpuRoute& route, const Costs& costs,
               CpuPlan cpu) {
  const Verdict on_reused = router.compare(costs, {});
  const bool moves_reused = on_reused == Verdict::gpu;
  const bool moves_fresh = router.compare(costs, new_arrays) == Verdict::gpu;
  if (!moves_reused && !moves_fresh)
    return facts.add({"route", "fftw: " + reason_for(on_reused, costs, cpu, route.reason)});
  facts.add({"route", fmt::format("{}: {}{}", to_text(route.route), route.reason,
                                  !moves_fresh    ? ", but only on arrays that are used repeatedly"
                                  : !moves_reused ? ", but only on arrays that are not in the cache"
                                                  : "")});
  facts.add(
      {"moves", fmt::format("at call {}; starting and leaving CUDA takes about {}",
                            first_call_on_gpu(router, costs, moves_reused ? Use{} : new_arrays),
                            to_text(router.start_and_exit_time()))});
}

void print_passes(const Schedule& schedule) {
  constexpr std::array arrays{"input", "output", "scratch"};
  Table table({"pass", "from", "to", "tiles", "each", "GPUs", "GPU memory", "transform"},
              "lllrrrrl");
  for (int number = 1; const Pass& pass : schedule.passes) {
    std::vector<std::string> row{std::to_string(number++),
                                 arrays.at(static_cast<std::size_t>(pass.from)),
                                 arrays.at(static_cast<std::size_t>(pass.to))};
    const Tiling& tiling = pass.tiling;
    if (pass.folds) {
      row.insert(row.end(), {"-", "-", "-", "-", "fold the half spectrum, on the host"});
    } else {
      row.insert(row.end(), {std::to_string(pass.tile_count()),
                             to_text(layout_of(pass.tile_problem(tiling.tile), Side::out).bytes()),
                             std::to_string(tiling.gpus), to_text(tiling.memory),
                             to_text(pass.problem) + (pass.twiddle ? ", then twiddles" : "")});
    }
    table.add(row);
  }
  fmt::print("\n");
  table.print(stdout);
  if (schedule.host_scratch > Bytes{})
    fmt::print("It needs {} of host scratch space.\n", to_text(schedule.host_scratch));
}

void print_passes(const DistributedSchedule& schedule) {
  Table table({"pass", "cut along", "slab", "GPU memory", "transform"}, "lrrrl");
  for (std::size_t pass = 0; const auto& [axes, cut] : schedule.passes()) {
    const GroupPass work = make_group_pass(schedule, pass, 0);
    table.add({std::to_string(pass + 1), fmt::format("axis {}", cut.axis + 1),
               to_text(schedule.slab_bytes(cut, cut.block)),
               schedule.is_out_of_core()
                   ? "-"
                   : to_text(work.buffer_size * 2 + expected_work_size(work.kernels)),
               axes == SlabPass::Axes::none
                   ? "none"
                   : to_text(schedule.local_problem(pass, schedule.group_length(cut, 0), false))});
    ++pass;
  }
  fmt::print("\n");
  table.print(stdout);
  fmt::print("The slab is one rank's. The memory and the transform are those of its group.\n");
}

std::string machine_text(const ExplainSettings& settings, const Problem& problem,
                         const Machine& machine) {
  const Resources& own = machine.resources;
  if (!problem.distribution)
    return fmt::format("{} cores; {} x {} of GPU memory", own.cores, machine.limits.gpus,
                       to_text(machine.limits.gpu_memory));
  return fmt::format(
      "{} node(s), each with {} ranks, {} cores and {} GPU(s); {} of GPU memory for each rank",
      settings.nodes, own.ranks, own.cores * own.ranks, settings.gpus.value_or(1),
      to_text(machine.limits.gpu_memory));
}

}  // namespace

int explain(const ExplainSettings& settings) {
  const Problem problem = problem_for(settings);
  const Options options = options_from_environment();
  const auto [machine, name] = subject_for(settings, problem, options);
  const Router router(options.mode, machine);
  const CpuPlan cpu{settings.plan_threads};
  const GpuRoute route = router.gpu_route(problem);
  const Costs costs{fftw_times(problem, cpu, machine), route.cost};

  Table facts({"problem", to_text(problem)}, "ll");
  facts.add({"size", fmt::format("{} in, {} out", to_text(layout_of(problem, Side::in).bytes()),
                                 to_text(layout_of(problem, Side::out).bytes()))});
  facts.add({"machine", fmt::format("{} ({})", machine_text(settings, problem, machine), name)});
  if (Router::is_too_small(options.mode, problem, cpu)) {
    facts.add({"route", fmt::format("fftw: {}", too_small_reason)});
  } else {
    add_route(facts, router, route, costs, cpu);
  }
  const auto modelled = [](const Times& times) {
    return fmt::format("{} on reused arrays, {} on new ones", to_text(times.reused),
                       to_text(times.fresh));
  };
  if (costs.fftw.reused > Seconds{})
    facts.add({"FFTW", fmt::format("{}, with {} thread(s) and a good plan", modelled(costs.fftw),
                                   cpu.threads)});
  if (route.route != Route::fftw) facts.add({"GPU", modelled(costs.gpu.times)});
  facts.print(stdout);
  if (route.route == Route::fftw) return 0;
  problem.distribution ? print_passes(expected_schedule(problem, machine))
                       : print_passes(router.schedule(problem));
  return 0;
}

}  // namespace fftlift::cli
