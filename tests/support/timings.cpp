#include "support/timings.h"

#include <fmt/format.h>

#include <set>

#include "core/notation.h"
#include "core/text.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

// The numbers after the problem. `convert(name, number)` gives each one's new value.
void map_columns(Timing& timing, FunctionRef<double(const std::string&, double)> convert) {
  const auto column = [&]<class Value>(const std::string& name, Value& value) {
    if constexpr (std::same_as<Value, Seconds>) {
      value = Seconds{convert(name, value.count() * 1e6) / 1e6};
    } else {
      value = static_cast<Value>(convert(name, static_cast<double>(value)));
    }
  };
  column("gpu", timing.on_gpu);
  column("threads", timing.cpu.threads);
  column("threads_sleep", timing.cpu.threads_sleep);
  column("measured", timing.cpu.measured);
  column("cores", timing.cores);
  column("ranks", timing.ranks);
  column("reused_us", timing.times.reused);
  column("fresh_us", timing.times.fresh);
  CpuWork& work = timing.work;
  column("forks", work.forks);
  column("wakes", work.wakes);
  column("busy_threads", work.threads);
  column("calls", work.calls);
  column("copied_numbers", work.copied_numbers);
  column("products", work.products);
  column("rearranged_points", work.rearranged_points);
  for (std::size_t i = 0; i < work.steps.size(); ++i)
    column(fmt::format("steps{}", i), work.steps[i]);
}

}  // namespace

Machine Timing::machine(const Weights& weights) const {
  Machine machine = machine_for({}, {}, {.cores = cores, .ranks = ranks, .sharers = ranks});
  machine.weights = weights;
  return machine;
}

bool Timing::is_held_out() const {
  unsigned hash = 0;
  for (const char letter : to_text(problem)) hash = hash * 31 + static_cast<unsigned>(letter);
  return hash / 7 % 4 == 0;
}

std::string timings_header() {
  std::string line = "# problem";
  Timing any;
  map_columns(any,
              [&](const std::string& name, double value) { return line += "\t" + name, value; });
  return line;
}

std::string to_line(Timing timing) {
  std::string line = to_text(timing.problem);
  map_columns(timing, [&](const std::string& /*name*/, double value) {
    line += replaced(fmt::format("\t{:.3g}", value), "e+0", "e");
    return value;
  });
  return line;
}

std::vector<Timing> load_timings(const std::filesystem::path& folder) {
  std::vector<Timing> timings;
  for (const auto& file :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    const std::string text = file.extension() == ".tsv" ? read_file(file).value_or("") : "";
    for (const std::string_view line : split(text, "\n")) {
      if (line.empty() || line.starts_with('#')) continue;
      const auto cells = split(line, "\t");
      std::size_t next = 0;
      map_columns(timings.emplace_back(Timing{parse_problem(cells[0])}),
                  [&](const std::string& /*name*/, double /*old*/) {
                    return std::stod(std::string(cells.at(++next)));
                  });
    }
  }
  return timings;
}

ModelError::ModelError(Timing timing) : timing_(std::move(timing)) {
  if (timing_.on_gpu) schedule_ = make_schedule(timing_.problem, timing_.machine().limits);
}

std::array<double, 2> ModelError::ratios(const Weights& weights, bool reads_plan) const {
  const Machine machine = timing_.machine(weights);
  const Times modelled = timing_.on_gpu
                             ? gpu_cost(schedule_, machine).times
                             : fftw_times(timing_.problem, timing_.cpu, machine,
                                          reads_plan ? std::optional{timing_.work} : std::nullopt);
  return {modelled.reused / timing_.times.reused, modelled.fresh / timing_.times.fresh};
}

}  // namespace fftlift::test
