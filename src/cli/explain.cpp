#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/table.h"
#include "core/notation.h"
#include "core/text.h"
#include "engine/engine.h"
#include "planner/cpu_model.h"

namespace fftlift::cli {
namespace {

constexpr Bytes imagined_gpu_memory = 80_GiB;

struct Subject {
  Machine machine;
  Limits limits;
  std::string name;
};

Subject subject_for(const ExplainSettings& settings, const Options& options) {
  const Profile profile = load_profile();
  std::string name = "imagined";
  if (!settings.gpus) {
    try {
      const Engine engine(options, profile);
      return {engine.machine(), engine.limits(), engine.gpus()[0]->info().name};
    } catch (const DeviceError& error) {
      name += fmt::format(", as {}", error.what());
    }
  }
  const int gpus = settings.gpus.value_or(1);
  Machine machine = machine_for(options, profile);
  machine.links = gpus;
  return {machine, {gpus, options.gpu_memory.value_or(imagined_gpu_memory)}, name};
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

}  // namespace

int explain(const ExplainSettings& settings) {
  const Problem problem = parse_problem(settings.problem);
  const Options options = options_from_environment();
  auto [machine, limits, name] = subject_for(settings, options);
  machine.cores = settings.cores.value_or(machine.cores);
  machine.copy_threads = copy_threads_for(options, machine.cores, limits.gpus);

  const Schedule schedule = choose_schedule(problem, limits, options.mode == Mode::gpu, machine);
  const Seconds on_fftw = fftw_time(problem, {settings.plan_threads}, machine);
  const Seconds pinned = gpu_time(schedule, true, machine);
  const Seconds staged = gpu_time(schedule, false, machine);
  std::string route = fmt::format("{}: {}", to_text(schedule.route), schedule.reason);
  if (options.mode == Mode::fftw) {
    route = "fftw: the mode is fftw";
  } else if (options.mode == Mode::automatic && staged > on_fftw) {
    route =
        pinned > on_fftw ? "fftw: it is modelled faster" : route + ", once its arrays come back";
  }

  Table facts({"problem", to_text(problem)}, "ll");
  facts.add({"size", fmt::format("{} in, {} out", to_text(layout_of(problem, Side::in).bytes()),
                                 to_text(layout_of(problem, Side::out).bytes()))});
  facts.add({"machine", fmt::format("{} cores; {} x {} of GPU memory ({})", machine.cores,
                                    limits.gpus, to_text(limits.gpu_memory), name)});
  facts.add({"route", route});
  facts.add({"modelled", fmt::format("{} on FFTW with {} thread(s), if it finds a good plan",
                                     to_text(on_fftw), settings.plan_threads)});
  if (schedule.route != Route::fftw) {
    facts.add({"", to_text(pinned) + " on the GPU, for arrays that come back"});
    facts.add({"", to_text(staged) + " on the GPU, for arrays seen once"});
  }
  facts.print(stdout);
  if (schedule.route != Route::fftw) print_passes(schedule);
  return 0;
}

}  // namespace fftlift::cli
