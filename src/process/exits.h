// The exit. CUDA registers exit handlers that tear it down, all through its life, and exit() may
// run them on any thread at any moment. fftlift's use of the GPUs must end before the first one.
#pragma once

#include <atomic>

namespace fftlift {

// Work that the exit waits for. It is refused once the exit has begun.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  explicit operator bool() const { return is_granted_; }

 private:
  bool is_granted_;
};

// Runs shielded when the exit begins, while the GPUs can still be used.
void set_before_exit(void (*work)());

// Puts a handler of ours ahead of all that have been registered so far, unless they are guarded.
void renew_exit_handler();

// Set by the first renewal, which comes before CUDA is loaded.
inline constinit std::atomic<bool> has_exit_handler{false};

// Registers a handler of CUDA's, by way of `register_handler`, so that ours runs before it. It is
// skipped if running it would do harm.
using RegisterExitHandler = int(void (*handler)(void*), void* argument, void* library);
int register_guarded(RegisterExitHandler* register_handler, void (*handler)(void*), void* argument,
                     void* library);

// Whether CUDA's handlers come that way. They do not if fftlift was itself opened with dlopen,
// and renewing then leaves a gap while CUDA starts.
bool guards_exit_handlers();

// For a caller that learns of the exit by other means, as Python does: its promise to call the
// second before any exit handler runs.
void promise_exit_notice();
void give_exit_notice();
// In either way, so that CUDA may be starting in the background when the program exits.
bool is_told_of_exit();

// True if this thread has been interrupted, perhaps inside malloc, which it then must not call.
bool is_in_signal_handler();

}  // namespace fftlift
