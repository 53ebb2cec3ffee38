#include "engine/housekeeper.h"

#include <cmath>
#include <ctime>

namespace fftlift {

Housekeeper::~Housekeeper() {
  stop();
  sem_destroy(&woken_);
}

void Housekeeper::start(Chores chores) {
  thread_ = HelperThread("fftlift-chores", [this, chores = std::move(chores)] {
    std::optional<Seconds> next;
    for (sleep(next); !stopping_; sleep(next)) {
      try {
        next = chores();
      } catch (const std::exception&) {
        next.reset();  // the next execute meets the same failure, and reports it
      }
    }
  });
}

void Housekeeper::stop() {
  stopping_ = true;
  wake();
  thread_.join();
}

void Housekeeper::sleep(std::optional<Seconds> time) {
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
