#include "transfer/copy_threads.h"

#include <algorithm>
#include <system_error>

#include "system/host.h"

namespace fftlift {
namespace {

// Waking a thread costs as much as a small transform, so a loop of them should find it awake.
constexpr Seconds spin_time{200e-6};

}  // namespace

CopyThreads::CopyThreads(int threads, const std::vector<int>& nodes) : threads_(threads) {
  for (const int node : nodes) places_.push_back({node, cores_near(node)});
}

CopyThreads::~CopyThreads() {
  {
    const LeafLock lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
  helpers_.clear();
}

void CopyThreads::run(int helpers, const std::function<void()>& lead,
                      const std::function<void(int)>& help) {
  helpers = std::min(helpers, threads_ - 1);
  if (helpers <= 0) return lead();
  Job job{help, helpers};
  {
    const LeafLock lock(mutex_);
    try {
      while (std::ssize(helpers_) < helpers) {
        const Place& place = places_[helpers_.size() % places_.size()];
        helpers_.emplace_back("fftlift-copy", [this, &place] { serve(place); });
      }
    } catch (const std::system_error&) {
      job.openings = helpers = static_cast<int>(helpers_.size());  // the system allows no more
    }
    jobs_.push_back(&job);
    openings_ += helpers;
  }
  if (helpers == threads_ - 1) {
    posted_.notify_all();
  } else {
    for (int i = 0; i < helpers; ++i) posted_.notify_one();
  }
  lead();
  {
    const LeafLock lock(mutex_);
    openings_ -= job.openings;
    std::erase(jobs_, &job);
  }
  wait_until([&] { return job.working == 0; });
}

void CopyThreads::serve(const Place& place) {
  // A thread inherits its starter's affinity, and OpenMP may have bound that one to a single core.
  sched_setaffinity(0, sizeof place.cores, &place.cores);
  while (Job* job = join_job()) {
    job->help(place.node);
    --job->working;
  }
}

CopyThreads::Job* CopyThreads::join_job() {
  for (const Stopwatch idle; openings_ == 0 && idle.elapsed() < spin_time;) {
    std::this_thread::yield();
  }
  LeafLock lock(mutex_);
  while (!stopping_ && openings_ == 0) lock.wait(posted_);
  if (stopping_) return nullptr;
  Job* least_served = *std::ranges::min_element(
      jobs_, {}, [](const Job* job) { return std::pair{job->openings == 0, job->working.load()}; });
  --least_served->openings;
  --openings_;
  ++least_served->working;
  return least_served;
}

}  // namespace fftlift
