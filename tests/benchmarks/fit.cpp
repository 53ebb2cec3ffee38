// fit FOLDER WEIGHTS_FILE: fits the cost model's weights to the timings, and rewrites the file.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/text.h"
#include "support/timings.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

struct NamedWeight {
  const char* name;
  double Weights::* member;
};

constexpr std::array named_weights{
#define WEIGHT(name, value) NamedWeight{#name, &Weights::name},
#include "routing/weights.inc"
#undef WEIGHT
};

// Squared while the error is small, and linear after, so that a disturbed timing has little say.
double loss_of(const std::array<double, 2>& ratios) {
  constexpr double usual_error = 0.15;
  return std::hypot(std::log(ratios[0]), usual_error) +
         std::hypot(std::log(ratios[1]), usual_error);
}

double loss(const std::vector<ModelError>& errors, const Weights& weights) {
  // A weight that the timings say nothing of stays where it was.
  constexpr double inertia = 0.3;
  // Few verdicts rest on a plan that was not read.
  constexpr double unread_share = 0.1;
  double sum = 0;
  for (const auto& [name, member] : named_weights)
    sum += inertia * std::pow(std::log(weights.*member / Weights{}.*member), 2);
  for (const ModelError& error : errors) {
    sum += loss_of(error.ratios(weights));
    if (!error.timing().on_gpu) sum += unread_share * loss_of(error.ratios(weights, false));
  }
  return sum;
}

// One weight at a time, each by a factor that grows while it helps and turns back when it does not.
Weights fit(const std::vector<ModelError>& errors) {
  Weights best;
  double least = loss(errors, best);
  std::vector<double> steps(named_weights.size(), 0.2);
  for (int sweep = 0; sweep < 100; ++sweep) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      Weights tried = best;
      tried.*named_weights[i].member *= std::exp(steps[i]);
      const double result = loss(errors, tried);
      steps[i] *= result < least ? 1.5 : std::abs(steps[i]) > 0.01 ? -0.6 : -1;
      if (result < least) std::tie(best, least) = std::pair{tried, result};
    }
  }
  return best;
}

void print_errors(const char* title, const std::vector<ModelError>& errors,
                  const Weights& weights) {
  std::map<std::string, std::vector<double>> groups;
  for (const ModelError& error : errors) {
    const Timing& timing = error.timing();
    const std::string group =
        timing.on_gpu
            ? fmt::format("GPU, {} cores", timing.cores)
            : fmt::format("FFTW, {} threads{}", timing.cpu.threads,
                          timing.cpu.threads > 1 && !timing.cpu.threads_sleep ? " (OpenMP)" : "");
    const auto ratios = error.ratios(weights);
    groups[fmt::format("{}, {} ranks, reused", group, timing.ranks)].push_back(ratios[0]);
    groups[fmt::format("{}, {} ranks, fresh", group, timing.ranks)].push_back(ratios[1]);
  }
  fmt::print("{}: modelled over measured, at 10%, 50% and 90%\n", title);
  for (auto& [group, ratios] : groups) {
    std::ranges::sort(ratios);
    const std::size_t count = ratios.size();
    fmt::print("  {:<44} {:>4} timings  {:.2f} {:.2f} {:.2f}\n", group, count, ratios[count / 10],
               ratios[count / 2], ratios[count * 9 / 10]);
  }
}

void refit(const std::filesystem::path& folder, const std::filesystem::path& file) {
  std::vector<ModelError> fitted;
  std::vector<ModelError> held_out;
  for (const Timing& timing : load_timings(folder))
    (timing.is_held_out() ? held_out : fitted).emplace_back(timing);
  print_errors("Held out, before", held_out, {});
  const Weights weights = fit(fitted);
  print_errors("Held out, after", held_out, weights);

  std::string text = read_file(file).value_or("");
  for (const auto& [name, member] : named_weights) {
    constexpr std::size_t comment_column = 35;
    const std::size_t begin = text.find(fmt::format("WEIGHT({},", name));
    const std::size_t end = text.find_first_of("/\n", begin);
    const std::string entry = fmt::format("WEIGHT({}, {:.3g})", name, weights.*member);
    text.replace(begin, end - begin,
                 fmt::format("{:<{}}", entry, text.at(end) == '/' ? comment_column : 0));
  }
  replace_file(file, text);
}

}  // namespace
}  // namespace fftlift::test

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    fftlift::test::refit(arguments.at(0), arguments.at(1));
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}
