#pragma once

#include "cli/bench_cases.h"

namespace fftlift::cli {

struct Timing {
  Seconds time{};
  std::optional<double> error{};  // against FFTW
  Seconds planning{};
  std::string route{};  // fftlift's
};

struct Results {
  std::string gpu;
  int cores = 1;
  std::vector<std::string> columns;  // fftlift first
  std::vector<Case> cases;
  std::vector<std::vector<std::optional<Timing>>> timings;  // by case, then by column
};

void print_table(const Results& results);
void print_json(const Results& results);

}  // namespace fftlift::cli
