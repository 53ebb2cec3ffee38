#include "process/last_thread.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>

#include "core/text.h"
#include "process/forks.h"
#include "process/shield.h"
#include "process/threads.h"
#include "system/files.h"

namespace fftlift {
namespace {

struct ThreadCount {
  int programs = 0;
  int helpers = 0;
};

std::string_view field(std::string_view status, std::string_view name) {
  const std::size_t at = status.find(name);
  if (at == std::string_view::npos) return {};
  status.remove_prefix(at + name.size());
  return trimmed(status.substr(0, status.find('\n')));
}

// Such as cuda00001400006.
bool is_cudas_name(std::string_view name) {
  constexpr std::size_t longest_name = 15;
  return name == "cuda-EvtHandlr" ||
         (name.size() == longest_name && name.starts_with("cuda") &&
          name.find_first_not_of("0123456789abcdef", 4) == std::string_view::npos);
}

// CUDA's have the mask of the shielded thread that started them, without being shielded themselves.
bool is_helper(pid_t thread, std::string_view status) {
  const std::string_view name = field(status, "Name:");
  const std::string_view mask = field(status, "SigBlk:");
  std::uint64_t blocked = 0;
  std::from_chars(mask.begin(), mask.end(), blocked, 16);
  return (blocked >> (SIGTERM - 1U) & 1U) != 0 &&
         (name.starts_with("fftlift-") ||
          (is_cudas_name(name) && shield_of(thread) == Shield::none));
}

// All but the calling one.
ThreadCount count_threads() {
  ThreadCount count;
  for (const pid_t thread : thread_ids()) {
    if (thread == thread_id()) continue;
    // A thread that cannot be read may have started another, so it counts until the next look.
    const std::string status =
        read_file(fmt::format("/proc/self/task/{}/status", thread)).value_or("");
    if (!field(status, "State:").starts_with('Z'))
      ++(is_helper(thread, status) ? count.helpers : count.programs);
  }
  return count;
}

// It needs no descriptor, whose number the program might be counting on.
bool has_main_thread_ended() {
  std::array<char, 1> unused{};
  return readlink("/proc/self/exe", unused.data(), unused.size()) < 0 && errno == ENOENT;
}

bool has_program_ended() {
  try {
    // Twice, as a thread may start another behind the listing and then end.
    return has_main_thread_ended() && count_threads().programs == 0 &&
           count_threads().programs == 0;
  } catch (const std::filesystem::filesystem_error&) {
    return false;
  }
}

void wait_for_programs_end() {
  while (!has_program_ended()) std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

void exit_as_program() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::exit(0);
}

}  // namespace

void exit_after_last_program_thread() {
  static constinit std::atomic<pid_t> watched{0};
  if (count_threads().helpers == 0 || watched.exchange(process_id()) == process_id()) return;
  start_detached("fftlift-exit", wait_for_programs_end, exit_as_program);
}

}  // namespace fftlift
