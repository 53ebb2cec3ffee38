// Holding a program under fftlift against the same program on plain FFTW.
#pragma once

#include "core/text.h"
#include "support/conditions.h"

namespace fftlift::test {

inline Command cases(const char* name, const std::string& argument = "") {
  return {program("cases"), name, argument};
}

inline std::string newer_fftw() { return std::string(environment("FFTLIFT_TEST_NEWER_FFTW")); }

inline void compile(Command command) {
  const std::filesystem::path header = FFTLIFT_FFTW_HEADER;
  command.insert(command.begin(), {"cc", "-w", "-I", header.parent_path()});
  const Finished built = run(command);
  BOOST_REQUIRE_MESSAGE(built.status == 0, built.err);
}

// Runs the program on plain FFTW, then preloaded and relinked, and preloaded with no report, which
// takes another path. `own` is the program's place in the command. Returns the first lifted run.
inline Finished expect_same(Command command, const Variables& variables = {}, bool lifts = true,
                            std::size_t own = 0) {
  BOOST_TEST_INFO_SCOPE(command.at(std::min(own + 1, command.size() - 1)) << " " << command.back());
  const Finished plain = run(command, variables);
  BOOST_REQUIRE_MESSAGE(plain.status == 0 && !plain.out.empty(), plain.status << plain.err);
  const auto check = [&](const Variables& lifting) {
    Finished lifted = run(command, lifting);
    BOOST_TEST(lifted.status == 0, command[own] << ": " << lifted.status << " " << lifted.err);
    BOOST_TEST(difference(lifted.out, plain.out) == "");
    if (!lifting.contains("FFTLIFT_REPORT"))
      BOOST_TEST((lifted.total(&ProblemReport::gpu_executes) > 0) == lifts, lifted.err);
    return lifted;
  };
  Variables lifting = preloaded(on_device(variables));
  Finished first = check(lifting);
  lifting["FFTLIFT_REPORT"] = "";
  check(lifting);
  if (command[own] += "_relinked"; std::filesystem::exists(command[own]))
    check(on_device(variables));
  return first;
}

inline void expect_all_lifted(const Finished& lifted) {
  BOOST_TEST(lifted.total(&ProblemReport::gpu_executes) == lifted.total(&ProblemReport::executes));
  BOOST_TEST(lifted.err == "");
}

}  // namespace fftlift::test
