// The `fftlift` command's arguments.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "cli/commands.h"
#include "core/options.h"
#include "core/text.h"

namespace fftlift::cli {
namespace {

constexpr int usage_status = 2;
constexpr const char* problem_help =
    "A problem is KIND:LENGTHS, then any of: float, backward, inplace, split, columns, batch=N, "
    "stride=N.\n"
    "The kinds are c2c, r2c, c2r, r2hc, hc2r, dht, dct1 to dct4 and dst1 to dst4.\n"
    "For fftw_mpi, add mpi=RANKS, and any of: transposed-in, transposed-out, blocks=IN/OUT.\n";

// Flags become variables, which is how the library, in this process or another, hears of them.
void export_option(const OptionSpec& spec, const std::string& text) {
  Options parsed;
  if (!spec.read(text, parsed)) {
    throw BadInput(fmt::format("{} accepts {}, not '{}'", spec.flag, spec.accepts, text));
  }
  // The program may change its folder before its first plan.
  const std::string path = parsed.report + parsed.backend;
  setenv(spec.variable, path.empty() ? text.c_str() : std::filesystem::absolute(path).c_str(), 1);
}

void add_options(CLI::App& command, const std::vector<std::string_view>& only = {}) {
  for (const OptionSpec& spec : option_specs()) {
    if (!only.empty() && !std::ranges::contains(only, spec.flag)) continue;
    const std::string help = fmt::format("{} [{}]", spec.meaning, spec.variable);
    if (spec.placeholder == nullptr) {
      command.add_flag_function(
          spec.flag, [&spec](std::int64_t count) { export_option(spec, count > 0 ? "1" : "0"); },
          help);
    } else {
      command
          .add_option_function<std::string>(
              spec.flag, [&spec](const std::string& text) { export_option(spec, text); }, help)
          ->type_name(spec.placeholder)
          ->take_last();
    }
  }
}

// Where our own arguments end. The program's are passed on exactly as they are.
int end_of_own_arguments(const CLI::App& run_command, int argc, char** argv) {
  if (argc < 2 || lowered(argv[1]) != "run") return argc;
  int at = 2;
  for (; at < argc && argv[at][0] == '-' && std::string_view(argv[at]) != "--"; ++at) {
    const CLI::Option* option = run_command.get_option_no_throw(argv[at]);
    if (option != nullptr && option->get_items_expected_max() > 0 && at + 1 < argc &&
        std::string_view(argv[at + 1]) != "--")
      ++at;
  }
  return at;
}

CLI::App* add_run(CLI::App& app, RunSettings& settings) {
  CLI::App* command = app.add_subcommand(
      "run", "Run a program with fftlift preloaded: fftlift run [OPTIONS] -- PROGRAM ...");
  CLI::Option* summary =
      command->add_flag("--summary", settings.summary,
                        "End with a table of the transforms, and a forecast of the gain");
  const auto imagine = [&](const char* flag, std::optional<int>& count, const char* what,
                           int most) {
    command->add_option(flag, count, fmt::format("Forecast for a node with this many {}", what))
        ->check(CLI::Range(1, most))
        ->needs(summary);
  };
  imagine("--cores", settings.node.cores, "cores", 4096);
  imagine("--ranks", settings.node.ranks, "MPI ranks", 4096);
  imagine("--gpus", settings.node.gpus, "GPUs", 16);
  add_options(*command);
  command->footer(
      "Examples:\n"
      "  fftlift run -- octave-cli script.m\n"
      "  timeout 60 fftlift run --summary --cores 32 --gpus 1 -- ./simulation\n"
      "  mpirun -n 8 fftlift run --report report.json -- pw.x -i scf.in");
  return command;
}

CLI::App* add_bench(CLI::App& app, BenchSettings& settings) {
  CLI::App* command =
      app.add_subcommand("bench", "Time transforms on fftlift and on other FFT libraries");
  command
      ->add_option("problems", settings.problems,
                   "Such as c2c:256x256x256 (default: a standard set)")
      ->type_name("PROBLEM");
  command
      ->add_option("--peers", settings.peers,
                   "Any of floor, cufftw, fftw1 (one thread) and fftw (all), or none")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST")
      ->transform(CLI::IsMember({"floor", "cufftw", "fftw1", "fftw", "none"}, CLI::ignore_case)
                      .description(""));
  command->add_option("--mkl", settings.mkl, "Add MKL on all cores: the path of libmkl_rt.so")
      ->type_name("PATH");
  command
      ->add_option("--random", settings.random,
                   "Time this many random problems, called in random ways")
      ->check(CLI::Range(1, 10000));
  command->add_option("--seed", settings.seed, "The seed for --random")->capture_default_str();
  command->add_option("--min-size", settings.min_size, "The smallest array for --random")
      ->type_name("SIZE")
      ->capture_default_str();
  command->add_option("--max-size", settings.max_size, "The largest array for --random")
      ->type_name("SIZE")
      ->capture_default_str();
  command
      ->add_option("--plan-threads", settings.plan_threads,
                   "The FFTW threads that fftlift's caller asks for")
      ->check(CLI::Range(1, 4096));
  command
      ->add_option("--time-limit", settings.time_limit,
                   "Seconds that FFTW_MEASURE may plan for, except under fftw_mpi")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  command->add_flag("--estimate", settings.estimate, "Plan with FFTW_ESTIMATE");
  command->add_flag("--fresh", settings.fresh, "New arrays for each call");
  command->add_flag("--replan", settings.replan, "A new FFTW_ESTIMATE plan for each call");
  command->add_flag("--fftw-malloc", settings.fftw_malloc,
                    "Arrays aligned as fftw_malloc's, not as malloc's");
  command->add_flag("--fortran", settings.fortran, "Call fftlift through the legacy Fortran API");
  command->add_flag("--json", settings.json, "Print JSON");
  add_options(*command);
  command->footer(std::string(problem_help) +
                  "\nExamples:\n"
                  "  fftlift bench c2c:4096x4096 r2c:4096,batch=8192,float\n"
                  "  fftlift bench --mode gpu --devices 0,1,2,3 --peers floor c2c:1024x1024x512\n"
                  "  fftlift bench --random 60 --seed 7 --json\n"
                  "  mpirun -n 16 fftlift bench r2c:512^3,mpi c2r:512^3,mpi");
  return command;
}

CLI::App* add_explain(CLI::App& app, ExplainSettings& settings) {
  CLI::App* command = app.add_subcommand(
      "explain", "Show where a transform would run, with its memory and predicted times");
  command->add_option("problem", settings.problem, "Such as r2c:512x512x512,float,inplace")
      ->type_name("PROBLEM")
      ->required();
  command->add_option("--gpus", settings.gpus, "Imagine this many GPUs on each node")
      ->check(CLI::Range(1, 16));
  command->add_option("--cores", settings.cores, "Imagine this many cores on each node")
      ->check(CLI::Range(1, 4096));
  command
      ->add_option("--ranks", settings.ranks, "Take it as an fftw_mpi problem on this many ranks")
      ->check(CLI::Range(1, 1 << 20));
  command->add_option("--nodes", settings.nodes, "Spread those ranks over this many nodes")
      ->check(CLI::Range(1, 1 << 20));
  command
      ->add_option("--plan-threads", settings.plan_threads,
                   "The FFTW threads that the program asks for")
      ->check(CLI::Range(1, 4096));
  add_options(*command,
              {"--mode", "--devices", "--gpu-memory", "--threads", "--node-ranks", "--backend"});
  command->footer(
      std::string(problem_help) +
      "\nExamples:\n  fftlift explain c2c:2048x2048x2048,inplace --gpus 8 --gpu-memory 80G\n"
      "  fftlift explain r2c:2048^3,transposed-out --ranks 128 --nodes 4 --gpus 4");
  return command;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Runs the large transforms of unmodified FFTW programs on NVIDIA GPUs.", "fftlift");
  app.set_version_flag("--version", "fftlift " FFTLIFT_VERSION);
  app.ignore_case()->require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  fftlift run --summary -- ./simulation input.dat   will it help?\n"
      "  fftlift run --verify -- ./simulation input.dat    are the answers the same?\n"
      "  fftlift doctor                                    is this machine ready?\n"
      "  fftlift doctor ./simulation                       would its transforms be seen?");

  RunSettings run_settings;
  const CLI::App* run_command = add_run(app, run_settings);
  BenchSettings bench_settings;
  const CLI::App* bench_command = add_bench(app, bench_settings);
  ExplainSettings explain_settings;
  const CLI::App* explain_command = add_explain(app, explain_settings);
  CLI::App* doctor_command = app.add_subcommand(
      "doctor", "Check this machine or a program, and give the remedy for each failure");
  std::optional<std::string> program;
  doctor_command->add_option("program", program, "Check which of its transforms would be seen")
      ->type_name("PROGRAM");
  CLI::App* tune_command = app.add_subcommand(
      "tune", "Measure this machine, so that the choice between CPU and GPU fits it");
  for (CLI::App* command : {doctor_command, tune_command})
    add_options(*command, {"--devices", "--backend"});

  int end = end_of_own_arguments(*run_command, argc, argv);
  try {
    app.parse(end, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  }
  if (*run_command) {
    if (end < argc && std::string_view(argv[end]) == "--") ++end;
    if (end == argc) throw BadInput("run needs a program: fftlift run [OPTIONS] -- PROGRAM ...");
    return run(argv + end, run_settings);
  }
  if (*bench_command) return bench(bench_settings);
  if (*explain_command) return explain(explain_settings);
  if (*doctor_command) return program ? inspect(*program) : doctor();
  if (*tune_command) return tune();
  fmt::print(stderr, "{}", app.help());
  return usage_status;
}

}  // namespace
}  // namespace fftlift::cli

int main(int argc, char** argv) {
  try {
    return fftlift::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "fftlift: %s\n", error.what()));
    return dynamic_cast<const fftlift::BadInput*>(&error) != nullptr ? fftlift::cli::usage_status
                                                                     : 1;
  }
}
