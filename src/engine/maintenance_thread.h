#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <optional>

#include "core/units.h"
#include "process/threads.h"

namespace fftlift {

// Owns a thread for the slow work that no execute should wait for. Any thread may wake it.
class MaintenanceThread {
 public:
  // Does what there is to do, and may ask to be called again after some time.
  using Task = std::function<std::optional<Seconds>()>;

  MaintenanceThread() { sem_init(&woken_, 0, 0); }
  MaintenanceThread(const MaintenanceThread&) = delete;
  MaintenanceThread& operator=(const MaintenanceThread&) = delete;
  ~MaintenanceThread();

  void start(const char* name, Task task);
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
