// The `fftlift` command and the variables.
#include <csignal>
#include <nlohmann/json.hpp>

#include "support/conditions.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

Finished fftlift(Command arguments, const Variables& variables = {}) {
  arguments.insert(arguments.begin(), fftlift_command());
  return run(arguments, variables);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(command)

BOOST_AUTO_TEST_CASE(run_passes_on_arguments_status_and_signals) {
  for (const Command& start :
       {Command{"run", "--"}, {"run"}, {"run", "--summary", "--log", "off"}}) {
    const auto shell = [&](const Command& rest) {
      Command all = start;
      all.append_range(rest);
      return fftlift(all, {{"LD_PRELOAD", "libm.so.6"}});
    };
    BOOST_TEST(shell({"printf", "%s|", "[a,b]", "--", "--verify", "$HOME `x`", ""}).out ==
               "[a,b]|--|--verify|$HOME `x`||");
    BOOST_TEST(shell({"sh", "-c", "exit 7"}).status == 7);
    BOOST_TEST(shell({"sh", "-c", "kill -USR1 $$"}).status == -SIGUSR1);
    BOOST_TEST(shell({"printenv", "LD_PRELOAD"}).out.ends_with("libfftlift.so.0:libm.so.6\n"));
    BOOST_TEST(shell({"no-such-program"}).status == 127);
  }
  const Finished relayed =
      fftlift({"run", "--summary", "sh", "-c",
               "trap 'exit 9' TERM; env kill $PPID; while :; do sleep 0.01; done"});
  BOOST_TEST(relayed.status == 9);
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const std::vector<std::pair<Command, const char*>> mistakes{
      {{"run", "--mdoe", "gpu", "--", "true"}, "--mdoe"},
      {{"run", "--mode", "fast", "true"}, "auto, steady, gpu or fftw"},
      {{"run", "--gpu-memory=8", "true"}, "8G"},
      {{"run", "--gpu-memory", "16000", "true"}, "with its unit"},
      {{"run", "--gpus", "2", "true"}, "--summary"},
      {{"explain", "c2c:256,256,256"}, "join lengths with x"},
      {{"explain", "256^3"}, "c2c:256^3"},
      {{"explain", "c2c:8^3"}, "8x8x8 or 512"},
      {{"run", "--"}, "needs a program"},
      {{"rnu"}, "rnu"},
      {{"explain", "c2x:64"}, "'c2x' is not a kind"},
      {{"bench", "c2c:64,flaot"}, "'flaot'"},
      {{"bench", "c2c:2^40"}, "of memory"},
      {{"bench", "--peers", "mlk"}, "mlk"}};
  for (const auto& [arguments, cause] : mistakes) {
    const Finished finished = fftlift(arguments);
    BOOST_TEST((finished.status == 2 && finished.says(cause)), finished.err);
  }
  const Finished lifted = run({program("cases"), "null_embeds"},
                              preloaded({{"FFTLIFT_THREADS", "many"}, {"FFTLIFT_LOG", " Warn "}}));
  BOOST_TEST(lifted.status == 0);
  BOOST_TEST(lifted.err ==
             "fftlift: ignoring FFTLIFT_THREADS='many': it accepts a number from 1 to 4096\n");
}

BOOST_AUTO_TEST_CASE(reports_and_logs) {
  const TemporaryFolder folder;
  const Command program_line{"--", program("cases"), "null_embeds"};
  const auto with = [&](Command flags) {
    flags.append_range(program_line);
    return fftlift(flags, on_device());
  };
  const Finished logged =
      with({"run", "--log=INFO", "--report", folder / "new \"folder\"/r-%p.json"});
  BOOST_TEST(logged.warnings() == 2);
  BOOST_TEST(logged.says("r2c:5x6,batch=2,inplace -> gpu"));
  const auto file = std::filesystem::directory_iterator(folder / "new \"folder\"")->path();
  const auto report = nlohmann::json::parse(read_file(file).value_or(""));
  BOOST_TEST(file.filename() == "r-" + report["pid"].dump() + ".json");
  BOOST_TEST(report["plans"][0]["route"] == "gpu");
  const Finished unwritable = with({"run", "--report", "/proc/report.json"});
  BOOST_TEST(
      (unwritable.status == 0 && unwritable.says("cannot write the report to /proc/report.json")));
}

BOOST_AUTO_TEST_CASE(verify_fails_if_it_checked_nothing) {
  const Finished small = fftlift({"run", "--verify", program("cases"), "null_embeds"});
  BOOST_TEST((small.status == 4 && small.says("nothing was verified")), small.err);
  BOOST_TEST(fftlift({"run", "--verify", "true"}).status == 4);
  BOOST_TEST(fftlift({"run", "--verify", "sh", "-c", "exit 7"}).status == 7);
}

BOOST_AUTO_TEST_CASE(verify_passes_right_answers) {
  for (const char* name :
       {"double_planners", "float_planners", "paired_rows", "non_hermitian_bins", "odd_strides"}) {
    const Finished lifted = fftlift({"run", "--verify", program("cases"), name}, on_device());
    BOOST_TEST((lifted.status == 0 && lifted.says("same") && !lifted.says("MISMATCH")), lifted.err);
    BOOST_TEST(difference(lifted.out, run({program("cases"), name}).out) == "");
  }
}

BOOST_AUTO_TEST_CASE(verify_catches_one_bad_number, *needs_simulation()) {
  for (const char* wrong : {"element", "nan"}) {
    for (const char* shape : {"1 200 200", "-5 30 30"}) {
      const Finished lifted = fftlift({"run", "--verify", program("cases"), "one_shape", shape},
                                      on_device({{"FFTLIFT_SIM_WRONG", wrong}}));
      BOOST_TEST(lifted.status == 3);
      BOOST_TEST(lifted.says("MISMATCH in c2c:"));
      BOOST_TEST((lifted.out == run({program("cases"), "one_shape", shape}).out));
    }
  }
}

BOOST_AUTO_TEST_CASE(explain) {
  BOOST_TEST(fftlift({"explain", "c2c:64"}).says("fftw: it is too small"));
  BOOST_TEST(fftlift({"explain", "c2c:2^20", "--gpus=1", "--mode=steady"}).says("at call 1;"));
  BOOST_TEST(!fftlift({"explain", "c2c:2^20", "--gpus=1"}).says("at call 1;"));
  BOOST_TEST(fftlift({"explain", "c2c:2048x2048x2048", "--gpus", "8", "--gpu-memory", "80G"})
                 .says("multi-gpu: sharded over 8"));
  BOOST_TEST(
      fftlift({"explain", " R2C : 2048 X 2048 X 2048 , Float", "--gpus=1", "--gpu-memory=8 GiB"})
          .says("out-of-core: 2 passes"));
  BOOST_TEST(fftlift({"explain", "r2c:512^3", "--ranks", "16"})
                 .says("gpu: all ranks' slabs side by side"));
  BOOST_TEST(fftlift({"explain", "r2c:2048^3,mpi=128", "--nodes=4", "--gpus=4"}).says("16 groups"));
  BOOST_TEST(fftlift({"explain", "c2c:2^24", "--ranks", "4"}).says("fftw: it is a distributed 1D"));
  BOOST_TEST(fftlift({"explain", "c2c:64^3,mpi=2", "--ranks", "4"}).status == 2);
}

BOOST_AUTO_TEST_CASE(bench) {
  const Finished finished = fftlift({"bench", "--json", "--estimate", "--fortran",
                                     "r2c:64x48,float", "--random", "2", "--max-size", "64K"},
                                    on_device());
  const auto results = nlohmann::json::parse(finished.out)["results"];
  BOOST_TEST(results.size() == 3);
  BOOST_TEST(finished.says("[3/3]"));
  for (const auto& result : results) {
    BOOST_TEST(result["fftlift"]["route"] == "gpu");
    BOOST_TEST(result["fftlift"]["error"].get<double>() < 1e-5);
    BOOST_TEST((result["floor"]["seconds"] > 0 && result["fftw1"]["seconds"] > 0));
  }
}

BOOST_AUTO_TEST_CASE(doctor) {
  const Finished sound = fftlift({"doctor"}, on_device());
  BOOST_TEST((sound.status == 0 && sound.says("ok    transform")), sound.out);
  const Finished broken = fftlift({"doctor", "--backend", "/none.so"});
  BOOST_TEST((broken.status == 1 && broken.says("FAIL  plug-in") && broken.says("remedy")),
             broken.out);
}

BOOST_AUTO_TEST_CASE(doctor_fails_a_gpu_that_cannot_run_our_kernels, *needs_simulation()) {
  const Finished finished = fftlift({"doctor"}, on_device({{"FFTLIFT_SIM_OLD", "0"}}));
  BOOST_TEST(
      (finished.status == 1 && finished.says("FAIL  GPUs") && finished.says("no kernel image")),
      finished.out);
}

BOOST_AUTO_TEST_CASE(tune_saves_a_profile_that_is_used_unless_damaged) {
  const TemporaryFolder cache;
  const Variables variables = on_device({{"XDG_CACHE_HOME", cache.path()}});
  const Finished tuned = fftlift({"tune"}, variables);
  BOOST_REQUIRE_MESSAGE(tuned.status == 0, tuned.err);
  const auto file = std::filesystem::directory_iterator(cache / "fftlift")->path();
  const auto saved = nlohmann::json::parse(read_file(file).value_or(""));
  const Command command{program("cases_relinked"), "null_embeds"};
  BOOST_TEST(run(command, variables).err == "");
  const auto changed = [&](const char* field, const nlohmann::json& value) {
    auto copy = saved;
    copy[field] = value;
    return copy.dump();
  };
  for (const std::string& text :
       {std::string("{\"vers"), changed("version", 2), changed("host", "other"),
        changed("gpu", "other"), changed("link_bytes_per_second", -1),
        changed("latency_seconds", "fast"), changed("thread_wake_seconds", 0)}) {
    replace_file(file, text);
    const Finished lifted = run(command, variables);
    BOOST_TEST((lifted.warnings() == 1 && lifted.says("ignoring the profile") &&
                lifted.plan().gpu_executes == 1),
               text << lifted.err);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
