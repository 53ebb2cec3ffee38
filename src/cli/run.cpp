// `fftlift run`: becomes the program, or stays as its parent if there is something to say
// afterwards.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cli/commands.h"
#include "cli/executable.h"
#include "cli/report_folder.h"
#include "cli/summary.h"
#include "core/mappings.h"
#include "core/options.h"
#include "core/text.h"

namespace fftlift::cli {
namespace {

namespace fs = std::filesystem;

void prepend(const char* variable, const std::string& item) {
  const std::string_view old = environment(variable);
  setenv(variable, old.empty() ? item.c_str() : fmt::format("{}:{}", item, old).c_str(), 1);
}

void set_preload() {
  fs::path library = library_folder() / "libfftlift.so.0";
  if (!fs::exists(library)) throw std::runtime_error(library.string() + " is missing");
  if (library.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the loader cannot take a path with ':' or ';': move " +
                             library.parent_path().parent_path().string());
  }
  // LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not.
  if (library.string().find(' ') != std::string::npos) {
    prepend("LD_LIBRARY_PATH", library.parent_path());
    library = library.filename();
  }
  // Ours goes ahead of any FFTW that the user preloads, but AddressSanitizer insists on being
  // first.
  std::vector<std::string_view> items = split(environment("LD_PRELOAD"), ": ");
  std::erase(items, "");
  const bool sanitized = !items.empty() && items[0].find("asan") != std::string_view::npos;
  items.insert(items.begin() + (sanitized ? 1 : 0), library.native());
  setenv("LD_PRELOAD", fmt::format("{}", fmt::join(items, ":")).c_str(), 1);
}

// The statuses are the shell's.
[[noreturn]] void become(char** command) {
  execvp(command[0], command);
  const int error = errno;
  fmt::print(stderr, "fftlift: cannot run '{}': {}\n", command[0], std::strerror(error));
  _exit(error == ENOENT ? 127 : 126);
}

struct Ending {
  int status = 0;            // as waitpid gives it
  bool was_stopped = false;  // by a signal, even if the program caught it and exited
};

Ending supervise(char** command) {
  sigset_t taken;
  sigset_t before;
  sigfillset(&taken);
  for (const int job_control : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&taken, job_control);
  sigprocmask(SIG_BLOCK, &taken, &before);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    static_cast<void>(std::signal(SIGCHLD, on_child));
    sigprocmask(SIG_SETMASK, &before, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    become(command);
  }
  Ending ending;
  while (waitpid(child, &ending.status, WNOHANG) != child) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&taken, &info);
    if (signal == SIGTERM || signal == SIGINT) ending.was_stopped = true;
    // What the terminal sends, the child has had already.
    if (signal > 0 && info.si_code <= SI_USER && info.si_pid != child) kill(child, signal);
  }
  ending.was_stopped = ending.was_stopped || WIFSIGNALED(ending.status);
  return ending;
}

int die_of(int signal) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  static_cast<void>(std::signal(signal, SIG_DFL));
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(std::raise(signal));
  return 128 + signal;
}

}  // namespace

int run(char** command, const RunSettings& settings) {
  set_preload();
  // The library tells AddressSanitizer to accept it by this function, unless the program has its
  // own.
  if (const Executable file(find_on_path(command[0])); file.exports("__asan_default_options"))
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  const bool verify = quiet_options().verify;
  if (!settings.summary && !verify) become(command);

  ReportFolder folder;
  setenv(report_folder_variable, folder.path().c_str(), 1);
  const Stopwatch stopwatch;
  const Ending ending = supervise(command);
  const Seconds run_time = stopwatch.elapsed();
  int own_status = 0;
  folder.collect(ending.was_stopped, [&](std::vector<Report> reports) {
    const bool has_seen_nothing = reports.empty();
    const Summary merged(std::move(reports));
    if (verify) merged.print_verification();
    if (settings.summary || has_seen_nothing)
      merged.print_routes(run_time, ending.was_stopped, settings.node);
    if (verify && !merged.has_verified()) own_status = nothing_verified_status;
    if (merged.has_mismatch()) own_status = mismatch_status;
  });
  const int status = ending.status;
  if (WIFSIGNALED(status)) return die_of(WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? own_status : WEXITSTATUS(status);
}

}  // namespace fftlift::cli
