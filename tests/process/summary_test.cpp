// What tells a user whether fftlift will help: --summary, and doctor on a program.
#include <csignal>

#include "core/text.h"
#include "support/same_as_plain.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

Command summarised(const Command& flags, const Command& program_line) {
  Command all{fftlift_command(), "run", "--summary"};
  for (const Command& part : {flags, {"--"}, program_line}) all.append_range(part);
  return all;
}

Variables no_gpu(Variables more = {}) {
  more.emplace("FFTLIFT_BACKEND", "/none.so");
  return more;
}

std::string last_line(const Finished& finished) {
  return std::string(split(trimmed(finished.err), "\n").back());
}

// From the table's row for this problem.
Index calls_of(const Finished& finished, std::string_view problem) {
  return number_after(finished.err, problem).value_or(0);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(summary)

BOOST_AUTO_TEST_CASE(ends_with_a_forecast_for_the_node_that_is_given) {
  const Finished finished =
      run(summarised({"--cores", "32", "--gpus=2", "--ranks", "4"}, cases("long_loop", "30")),
          no_gpu());
  BOOST_TEST((calls_of(finished, "c2c:262144") == 30 && finished.says("FFT calls took")),
             finished.err);
  BOOST_TEST(
      last_line(finished).starts_with("For the whole run on 32 cores, 4 ranks and 2 GPUs, expect "),
      finished.err);
  BOOST_TEST(run(summarised({}, {"true"})).says("statically"));
}

BOOST_AUTO_TEST_CASE(promises_nothing_for_a_script_of_short_commands) {
  const Finished finished = run(
      summarised(
          {}, {"sh", "-c", "for i in 1 2 3 4 5 6; do \"$0\" long_loop 5; done", program("cases")}),
      no_gpu());
  BOOST_TEST((calls_of(finished, "c2c:262144") == 30 && finished.says("6 processes")),
             finished.err);
  BOOST_TEST((finished.says("expect 1.00x") && last_line(finished).ends_with("not worth a GPU.")),
             finished.err);
}

BOOST_AUTO_TEST_CASE(says_what_a_run_on_a_gpu_gained) {
  const Finished finished = run(summarised({}, cases("long_loop", "3")), on_device());
  BOOST_TEST((last_line(finished).starts_with("This run on ") && finished.says("gained about")),
             finished.err);
}

BOOST_AUTO_TEST_CASE(survives_a_signal_and_leaves_out_unused_plans) {
  for (const int signal : {SIGTERM, SIGINT, SIGKILL}) {
    // A shell's background job starts with SIGINT ignored.
    Command line = cases("stopped_by_signal", std::to_string(signal));
    line.insert(line.begin(), {"env", "--default-signal"});
    const Finished finished = run(summarised({}, line), no_gpu());
    BOOST_TEST(finished.status == -signal);
    BOOST_TEST((calls_of(finished, "c2c:262144") > 0 && !finished.says("c2c:1000")), finished.err);
    BOOST_TEST(last_line(finished).starts_with("For a long run like this sample"), finished.err);
  }
}

BOOST_AUTO_TEST_CASE(does_not_repeat_a_signal_that_the_whole_group_got) {
  Command command = summarised({}, cases("signalled_with_its_group"));
  command.insert(command.begin(), {"setsid", "--wait"});
  BOOST_TEST(run(command).out == "exact signals 1\n");
}

BOOST_AUTO_TEST_CASE(leaves_nothing_behind_a_process_that_outlives_it) {
  const TemporaryFolder temporary;
  const char* outliving =
      R"((while [ -d "$FFTLIFT_RUN_FOLDER" ]; do sleep 0.05; done; "$0" long_loop 1) &)";
  Command command = summarised({}, {"sh", "-c", outliving, program("cases")});
  // The pipe ends when that process has.
  command.insert(command.begin(), {"sh", "-c", "\"$@\" | cat", "sh"});
  BOOST_TEST(run(command, {{"TMPDIR", temporary.path()}}).says("right 1"));
  BOOST_TEST(std::filesystem::is_empty(temporary.path()));
}

BOOST_AUTO_TEST_CASE(merges_the_ranks_of_a_node, *needs_program("distributed")) {
  const TemporaryFolder temporary;
  Command each = summarised({}, cases("long_loop", "5"));
  each.insert(each.begin(), {"mpirun", "-n", "3"});
  Command around = cases("long_loop", "5");
  around.insert(around.begin(), {"mpirun", "-n", "3"});
  for (const Command& command : {each, summarised({}, around)}) {
    const Finished finished = run(command, no_gpu(mpirun_anywhere({{"TMPDIR", temporary.path()}})));
    BOOST_TEST((finished.status == 0 && calls_of(finished, "c2c:262144") == 15), finished.err);
    BOOST_TEST(finished.err.find("FFT calls took") == finished.err.rfind("FFT calls took"));
    BOOST_TEST(finished.says("3 ranks and "), finished.err);
    for (const auto& left : std::filesystem::directory_iterator(temporary.path()))
      BOOST_TEST(!left.path().filename().string().starts_with("fftlift"));
  }
}

BOOST_AUTO_TEST_CASE(survives_the_stopping_of_mpirun, *needs_program("distributed")) {
  // It is stopped once a rank has had something to report. Open MPI 5 drops all output after that,
  // so the ranks write to a file.
  const char* stop = R"(mpirun -n 2 sh -c 'exec "$@" 2>>"$TMPDIR/log"' sh "$@" &
    until ls "$TMPDIR"/fftlift-*/*.sample >/dev/null 2>&1; do sleep 0.1; done
    kill $!; wait; cat "$TMPDIR/log")";
  const TemporaryFolder temporary;
  Command command = summarised({}, cases("long_loop", "20000"));
  command.insert(command.begin(), {"sh", "-c", stop, "sh"});
  const Finished finished = run(command, no_gpu(mpirun_anywhere({{"TMPDIR", temporary.path()}})));
  BOOST_TEST(finished.says("For a long run like this sample"), finished.out << finished.err);
}

BOOST_AUTO_TEST_CASE(doctor_says_what_would_be_seen_of_a_program) {
  const TemporaryFolder folder;
  const auto doctor = [](const std::string& file) {
    return run({fftlift_command(), "doctor", file});
  };
  const auto expect = [&](const std::string& file, int status, const char* text) {
    const Finished finished = doctor(file);
    BOOST_TEST((finished.status == status && finished.says(text)), finished.out << finished.err);
  };
  const std::string odd_name = folder / "a \"$(b)' c";
  std::filesystem::copy_file(program("cases"), odd_name);
  expect(odd_name, 0, "calls FFTW's interface");
  expect(program("cases"), 0, "long double");
  expect(program("cases_relinked"), 0, "calls FFTW's interface");
  expect("true", 1, "no FFTW call");
  expect("no-such-program", 2, "there is no program");
  replace_file(folder / "script", "#!/usr/bin/env sh\r\n");
  expect(folder / "script", 1, "its interpreter, sh");
  replace_file(folder / "cut", read_file(program("cases")).value_or("").substr(0, 999));
  expect(folder / "cut", 1, "no FFTW call");
  replace_file(folder / "input.dat", "1 2 3");
  expect(folder / "input.dat", 2, "not a readable 64-bit Linux program");
}

BOOST_AUTO_TEST_CASE(doctor_names_what_would_not_be_seen, *needs_program("unreachable")) {
  const Finished finished = run({fftlift_command(), "doctor", program("unreachable")});
  BOOST_TEST(finished.status == 1);
  for (const char* part :
       {"FFTW linked into it statically", "-lfftlift", "MKL's own FFT interface"})
    BOOST_TEST(finished.says(part), finished.out);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
