#include "engine/maintenance_thread.h"

#include <cmath>
#include <ctime>

namespace fftlift {

MaintenanceThread::~MaintenanceThread() {
  stop();
  sem_destroy(&woken_);
}

void MaintenanceThread::start(const char* name, Task task) {
  thread_ = HelperThread(name, [this, task = std::move(task)] {
    std::optional<Seconds> next;
    for (sleep(next); !stopping_; sleep(next)) {
      try {
        next = task();
      } catch (const std::exception&) {
        next.reset();  // the next execute meets the same failure, and reports it
      }
    }
  });
}

void MaintenanceThread::stop() {
  stopping_ = true;
  wake();
  thread_.join();
}

void MaintenanceThread::sleep(std::optional<Seconds> time) {
  if (!time) {
    sem_wait(&woken_);
    return;
  }
  timespec until{};
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += static_cast<time_t>(std::ceil(time->count()));
  sem_timedwait(&woken_, &until);
}

}  // namespace fftlift
