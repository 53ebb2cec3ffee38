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
#include "cli/summary.h"
#include "core/files.h"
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

// Returns the status as waitpid gives it.
int supervise(char** command) {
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
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    // What the terminal sends, the child has had already.
    siginfo_t info{};
    if (sigwaitinfo(&taken, &info) > 0 && info.si_code <= SI_USER && info.si_pid != child) {
      kill(child, info.si_signo);
    }
  }
  return status;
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

int run(char** command, bool summary) {
  set_preload();
  // The library tells AddressSanitizer to accept it by this function, unless the program has its
  // own.
  if (names_symbol(command[0], "__asan_default_options"))
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  const bool verify = quiet_options().verify;
  if (!summary && !verify) become(command);

  std::string folder = fs::absolute(fs::temp_directory_path()) / "fftlift-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), folder);
  setenv(report_folder_variable, folder.c_str(), 1);
  const Stopwatch stopwatch;
  const int status = supervise(command);
  const Seconds run_time = stopwatch.elapsed();
  std::vector<Report> reports;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".json")
      reports.push_back(parse_report(read_file(file).value_or("")));
  }
  std::error_code ignored;
  fs::remove_all(folder, ignored);

  const Summary merged(reports);
  if (summary || reports.empty()) merged.print_routes(run_time);
  if (verify && !reports.empty()) merged.print_verification();
  if (WIFSIGNALED(status)) return die_of(WTERMSIG(status));
  return WEXITSTATUS(status) == 0 && merged.has_mismatch() ? mismatch_status : WEXITSTATUS(status);
}

}  // namespace fftlift::cli
