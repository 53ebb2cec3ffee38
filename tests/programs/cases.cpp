#include "cases.h"

// Also called by plugin_host, when this program is a module.
extern "C" int run_case(int argc, char** argv) {
  Cases cases = semantics_cases();
  for (Cases more : {double_planner_cases(), float_planner_cases(), process_cases(), load_cases(),
                     routing_cases(), guest_cases(), memory_cases(), unseen_cases()}) {
    cases.merge(more);
  }
  if (argc < 2 || !cases.contains(argv[1])) return 2;
  if (argc > 2) case_argument = argv[2];
  cases.at(argv[1])();
  return 0;
}

int main(int argc, char** argv) { return run_case(argc, argv); }
