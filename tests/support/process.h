// Running a program, and comparing what two runs printed.
#pragma once

#include <vector>

#include "core/report.h"
#include "support/setup.h"

namespace fftlift::test {

using Command = std::vector<std::string>;

struct Finished {
  int status = 0;  // negative for a signal
  std::string out;
  std::string err;
  std::vector<Report> reports;  // in order of their files' names

  [[nodiscard]] Index total(Index ProblemReport::* count) const;
  [[nodiscard]] const ProblemReport& plan() const { return reports.at(0).plans.at(0); }
  [[nodiscard]] bool says(std::string_view text) const { return (out + err).contains(text); }
  // The lines that fftlift wrote.
  [[nodiscard]] Index warnings() const;
};

// With none of the caller's FFTLIFT_ variables, but a report unless FFTLIFT_REPORT is given.
// A program that hangs is killed.
Finished run(const Command& command, Variables variables = {});

std::string program(const std::string& name);
std::string fftlift_command();
// The variables that put a run on `gpus` of the suite's device.
Variables on_device(Variables more = {}, int gpus = 1);
Variables preloaded(Variables more = {});
// Lets Open MPI start any number of ranks, as any user.
Variables mpirun_anywhere(Variables more = {});

// Empty if the outputs agree: "exact" lines to the letter, "float" and "double" ones within
// rounding.
std::string difference(const std::string& got, const std::string& wanted);

}  // namespace fftlift::test
