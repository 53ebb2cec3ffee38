// accuracy PROBLEM...: the errors of fftlift and FFTW against long double FFTW, in epsilons.
#include <fftw3.h>
#include <fmt/format.h>

#include "cli/libraries.h"
#include "core/notation.h"
#include "fftw/client.h"
#include "support/trial.h"
#include "system/mappings.h"

int main(int argc, char** argv) try {
  using namespace fftlift;
  const fftw::Client real = fftw::Client::real();
  const fftw::Client lifted = cli::open_libraries({library_folder() / "libfftlift.so"});
  fmt::print("| Problem | Precision | FFTW | fftlift | Ratio |\n| --- | --- | --: | --: | --: |\n");
  for (int i = 1; i < argc; ++i) {
    for (const char* precision : {"double", "float"}) {
      const Problem problem = parse_problem(fmt::format("{},{}", argv[i], precision));
      const auto error_of = [&](const fftw::Client& library) {
        test::Trial trial(problem, 1);
        trial.expect();
        const auto plan = library.plan(problem, trial.call().arrays, FFTW_ESTIMATE);
        if (!plan) throw std::runtime_error("no plan");
        plan->execute(trial.call().arrays);
        return trial.error();
      };
      const double theirs = error_of(real);
      const double ours = error_of(lifted);
      fmt::print("| `{}` | {} | {:.2f} | {:.2f} | {:.2f} |\n", argv[i], precision, theirs, ours,
                 ours / theirs);
    }
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
