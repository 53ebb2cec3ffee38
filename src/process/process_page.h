// The little state that must be fresh in a forked child from its first instruction.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "core/units.h"

namespace fftlift {

// Work that an event, a fork or the exit, waits for. None is let in while the event is under way.
struct Barrier {
  std::atomic<int> inside;
  std::atomic<int> events;

  bool try_enter() {
    ++inside;
    if (events == 0) return true;
    leave();
    return false;
  }
  void leave() { --inside; }
  // Begins an event. False if the work inside was given up on, as it could not be expected to end.
  bool close(Seconds patience = Seconds{60});
};

// The kernel zeroes it in a child.
struct ProcessPage {
  std::atomic<pid_t> id;
  std::atomic<pid_t> ending_thread;  // the last detached one to have finished its work
  Barrier fork;
  Barrier exit;
};

ProcessPage& process_page();

}  // namespace fftlift
