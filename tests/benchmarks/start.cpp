// start RANKS [PROBLEM...]: where the time goes in CUDA's start, in each problem's first executes
// on new arrays, and at the exit.
#include <fmt/format.h>

#include <cstring>

#include "benchmarks/ranks.h"
#include "core/notation.h"
#include "device/loader.h"
#include "engine/engine.h"
#include "process/driver_settings.h"

namespace fftlift::test {
namespace {

Seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

void print_time(const std::string& step, Seconds time) {
  fmt::print("{} {:.1f}; ", step, time.count() * 1e3);
}

// As a program allocates them: the input is filled, and the output has no pages yet.
class NewArrays {
 public:
  explicit NewArrays(const Problem& problem)
      : in_(layout_of(problem, Side::in)
                .reach()
                .joined(layout_of(problem, Side::out).reach())
                .bytes()),
        out_(in_.range().bytes()) {
    std::memset(in_.data(), 0x3c, in_.range().bytes().size());
    const Pages& output = problem.placement == Placement::in_place ? in_ : out_;
    call = bind(problem, {{in_.data()}, {output.data()}});
  }

  Call call;

 private:
  Pages in_;
  Pages out_;
};

void run_rank(Ranks& ranks, const std::vector<std::string>& problems) {
  const auto step = [&](const std::string& name, auto work) {
    const Seconds time = ranks.time(work);
    if (ranks.is_first()) print_time(name, time);
  };
  const Options options = quiet_options();
  // Never destroyed, as in a program.
  static Backend* backend = nullptr;
  static Engine* engine = nullptr;
  step("loading", [&] { backend = load_backend(options.backend).release(); });
  const OneWorkQueue one_queue;
  step("driver", [&] { static_cast<void>(backend->devices()); });
  step("context", [&] { backend->start({}); });
  step("engine", [&] { engine = new Engine(options, {}); });
  for (const std::string& text : problems) {
    if (ranks.is_first()) fmt::print("\n  {}: ", text);
    const Problem problem = parse_problem(text);
    const NewArrays first(problem);
    step("first", [&] { engine->execute(first.call); });
    const NewArrays second(problem);
    for (const char* name : {"new arrays", "again", "again", "again"})
      step(name, [&] { engine->execute(second.call); });
  }
  ranks.agree(now());
}

}  // namespace
}  // namespace fftlift::test

int main(int argc, char** argv) {
  using namespace fftlift;
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    test::Ranks ranks(std::stoi(arguments.at(0)));
    if (!ranks.is_parent())
      return test::run_rank(ranks, {arguments.begin() + 1, arguments.end()}), 0;
    test::print_time("exit", test::now() - ranks.agreed());
    fmt::print("in ms, {} rank(s)\n", arguments[0]);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}
