#include "process/exits.h"

#include <unwind.h>

#include <cstdlib>
#include <new>

#include "core/cuda_libraries.h"
#include "process/descriptors.h"
#include "process/forks.h"
#include "process/objects.h"
#include "process/process_page.h"
#include "process/shield.h"

namespace fftlift {
namespace {

std::atomic<void (*)()> before_exit{nullptr};
std::atomic<bool> is_notice_promised{false};

void skip_cudas_finalizers() {
  for_each_object([](const LoadedObject& object) {
    if (is_cuda_library(object.soname()) || object.is_backend()) object.skip_finalizers();
  });
}

// Returns whether CUDA may be torn down. That frees memory, which hangs if a signal has interrupted
// malloc, and closes descriptors, which may now be the program's. The kernel then cleans up.
bool end_gpu_work() {
  static constinit std::atomic<pid_t> ended_in{0};
  static constinit std::atomic<bool> may_tear_down{false};
  // CUDA, or a handler for a fault, has called exit() from inside our own work.
  if (is_shielded()) return false;
  if (ended_in.exchange(process_id()) != process_id()) {
    shielded([] {
      if (void (*work)() = before_exit) work();
      Barrier& barrier = process_page().exit;
      if (is_in_signal_handler()) {
        // A helper may be waiting for the lock of the malloc that was interrupted.
        barrier.close(Seconds{0.1});
        may_tear_down = false;
      } else {
        may_tear_down = barrier.close() && driver_descriptors_are_intact();
      }
      if (!may_tear_down) skip_cudas_finalizers();
    });
  }
  return may_tear_down;
}

struct GuardedHandler {
  void (*handler)(void*);
  void* argument;
  pid_t process;
};

void run_guarded(void* stored) {
  const auto* guarded = static_cast<const GuardedHandler*>(stored);
  // Our own work runs a handler only by unloading its library.
  if (is_shielded() || (guarded->process == process_id() && end_gpu_work())) {
    guarded->handler(guarded->argument);
    delete guarded;
  }
}

}  // namespace

ExitDelay::ExitDelay() : is_granted_(process_page().exit.try_enter()) {}

ExitDelay::~ExitDelay() {
  if (is_granted_) process_page().exit.leave();
}

void set_before_exit(void (*work)()) { before_exit = work; }

void renew_exit_handler() {
  constexpr int most_handlers = 64;
  static constinit std::atomic<int> handlers{0};
  if (has_exit_handler.exchange(true) && guards_exit_handlers()) return;
  if (handlers++ < most_handlers) static_cast<void>(std::atexit([] { end_gpu_work(); }));
}

int register_guarded(RegisterExitHandler* register_handler, void (*handler)(void*), void* argument,
                     void* library) {
  auto* guarded = new (std::nothrow) GuardedHandler{handler, argument, process_id()};
  return guarded == nullptr ? -1 : register_handler(run_guarded, guarded, library);
}

// The hook is found only if it comes before the C library's own.
bool guards_exit_handlers() {
  bool is_found = false;
  bool is_decided = false;
  for_each_object([&](const LoadedObject& object) {
    if (is_decided || object.find("__cxa_atexit") == nullptr) return;
    is_found = object.is_fftlift();
    is_decided = is_found || object.soname() == "libc.so.6";
  });
  return is_found;
}

void promise_exit_notice() { is_notice_promised = true; }

void give_exit_notice() {
  if (!guards_exit_handlers()) end_gpu_work();
}

bool is_told_of_exit() { return is_notice_promised || guards_exit_handlers(); }

bool is_in_signal_handler() {
  bool found = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* result) {
        int was_interrupted = 0;
        _Unwind_GetIPInfo(frame, &was_interrupted);
        *static_cast<bool*>(result) = was_interrupted != 0;
        return was_interrupted != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &found);
  return found;
}

}  // namespace fftlift
