// A thread for the slow work that no execute should wait for.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <optional>

#include "core/units.h"
#include "process/threads.h"

namespace fftlift {

class Housekeeper {
 public:
  // Does what there is to do, and may ask to be called again after some time.
  using Chores = std::function<std::optional<Seconds>()>;

  Housekeeper() { sem_init(&woken_, 0, 0); }
  Housekeeper(const Housekeeper&) = delete;
  Housekeeper& operator=(const Housekeeper&) = delete;
  ~Housekeeper();

  void start(Chores chores);
  void stop();
  // Takes no lock and allocates nothing.
  void wake() { sem_post(&woken_); }

 private:
  void sleep(std::optional<Seconds> time);

  sem_t woken_{};
  std::atomic<bool> stopping_{false};
  HelperThread thread_;
};

}  // namespace fftlift
