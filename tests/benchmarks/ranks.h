// Forked processes that stand in for the MPI ranks of one node.
#pragma once

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>

#include "core/units.h"

namespace fftlift::test {

class Ranks {
 public:
  // Returns in each of the new processes, and in the calling one once they have all ended.
  explicit Ranks(int count)
      : count_(count),
        shared_(static_cast<Shared*>(mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                                          MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
    static_cast<void>(std::fflush(stdout));
    for (rank_ = 0; rank_ < count; ++rank_) {
      if (fork() != 0) continue;
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      setenv("OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(rank_).c_str(), 1);
      setenv("OMPI_COMM_WORLD_LOCAL_SIZE", std::to_string(count).c_str(), 1);
      return;
    }
    // The others would wait for ever for one that has failed.
    for (int status = 0; wait(&status) > 0;) {
      if (status != 0) throw std::runtime_error("a rank has failed");
    }
  }

  [[nodiscard]] bool is_parent() const { return rank_ == count_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  void meet() {
    turns_ += count_;
    for (++shared_->arrivals; shared_->arrivals < turns_;) std::this_thread::yield();
  }

  // Gives all the first rank's value, which the parent can read too.
  Seconds agree(Seconds value) {
    if (is_first()) shared_->value = value.count();
    meet();
    value = agreed();
    meet();
    return value;
  }
  [[nodiscard]] Seconds agreed() const { return Seconds{shared_->value}; }

  // Until the slowest rank is done.
  template <class Work>
  Seconds time(Work work) {
    meet();
    const Stopwatch stopwatch;
    work();
    meet();
    return agree(stopwatch.elapsed());
  }

 private:
  struct Shared {
    std::atomic<Index> arrivals;
    std::atomic<double> value;
  };

  int count_;
  int rank_ = 0;
  Index turns_ = 0;
  Shared* shared_;
};

}  // namespace fftlift::test
