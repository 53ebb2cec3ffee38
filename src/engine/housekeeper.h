// A thread for the slow work that no execute should wait for.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "core/units.h"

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

  // No chores run between these.
  void lock() { working_.lock(); }
  void unlock() { working_.unlock(); }

 private:
  void sleep(std::optional<Seconds> time);

  sem_t woken_{};
  std::mutex working_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace fftlift
