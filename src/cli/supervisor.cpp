#include "cli/supervisor.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include "process/threads.h"

namespace fftlift::cli {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// `timeout` and mpirun signal a whole process group, and the program must not get that twice: a
// second one makes mpirun leave its ranks running. This idle member of the group ends if it is
// signalled too.
class GroupWitness {
 public:
  // The caller has blocked the signals.
  GroupWitness() : process_(fork()) {
    if (process_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const sigset_t stops = set_of({SIGTERM, SIGINT});
    while (sigwaitinfo(&stops, nullptr) < 0) continue;
    _exit(0);
  }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() {
    if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

  // It can tell that once. The group's copy of the signal is then taken from this process.
  bool got(int signal) {
    constexpr Seconds between_signals{0.1};
    const auto has_ended = [&] { return waitpid(process_, nullptr, WNOHANG) == process_; };
    if (process_ <= 0 || !sleep_until(has_ended, between_signals)) return false;
    process_ = -1;
    const sigset_t only = set_of({signal});
    const timespec no_wait{};
    sigtimedwait(&only, nullptr, &no_wait);
    return true;
  }

 private:
  pid_t process_;
};

}  // namespace

void become(char** command) {
  execvp(command[0], command);
  const int error = errno;
  fmt::print(stderr, "fftlift: cannot run '{}': {}\n", command[0], std::strerror(error));
  _exit(error == ENOENT ? 127 : 126);
}

Ending supervise(char** command) {
  sigset_t taken;
  sigset_t before;
  sigfillset(&taken);
  for (const int job_control : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&taken, job_control);
  sigprocmask(SIG_BLOCK, &taken, &before);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  GroupWitness witness;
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
    if (signal == SIGTERM || signal == SIGINT) {
      ending.was_stopped = true;
      if (witness.got(signal) && getpgid(child) == getpgrp()) continue;
    }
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
  const sigset_t only = set_of({signal});
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(std::raise(signal));
  return 128 + signal;
}

}  // namespace fftlift::cli
