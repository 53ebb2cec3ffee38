#include "runtime/row_filter.h"

#include <fftw3.h>
#include <unistd.h>

#include <cstring>
#include <deque>

#include "device/host_steps.h"
#include "engine/kernel_launcher.h"
#include "fftw/client.h"
#include "fftw/planner_gate.h"
#include "fftw/search.h"
#include "resident/error.h"
#include "runtime/runtime.h"

namespace fftlift {
namespace {

using resident::Failure;

// One job's last download then overlaps the next one's first upload.
constexpr int jobs_at_once = 2;

class JobQueue {
 public:
  void add(FilterJob& job) {
    const LeafLock lock(mutex_);
    for (; threads_ < jobs_at_once; ++threads_) {
      start_detached("fftlift-filter", [this] { serve(); });
    }
    jobs_.push_back(&job);
    added_.notify_one();
  }

 private:
  [[noreturn]] void serve() {
    while (true) take().run_on_gpu();
  }

  FilterJob& take() {
    LeafLock lock(mutex_);
    while (jobs_.empty()) lock.wait(added_);
    FilterJob& job = *jobs_.front();
    jobs_.pop_front();
    return job;
  }

  LeafMutex mutex_;
  std::condition_variable added_;
  std::deque<FilterJob*> jobs_ GUARDED_BY(mutex_);
  int threads_ GUARDED_BY(mutex_) = 0;
};

}  // namespace

FilterJob::FilterJob(const Geometry& rows, const void* in, const void* weights, void* out)
    : weights_(static_cast<const std::byte*>(weights)), process_(getpid()) {
  if (in == nullptr || weights == nullptr || out == nullptr || rows.storage == Storage::padded) {
    throw Failure(FFTLIFT_BAD_ARGUMENT, "a filter needs three arrays, and real or complex rows");
  }
  const Problem problem = with_dense_strides({.kind = rows.is_complex() ? Kind::c2c : Kind::r2r,
                                              .precision = rows.precision,
                                              .axes = {{rows.lengths[1]}},
                                              .batch = {{rows.lengths[0]}},
                                              .filtered = true});
  call_ = bind(problem,
               {{static_cast<std::byte*>(const_cast<void*>(in))}, {static_cast<std::byte*>(out)}});
  const auto filter = AddressRange::of(weights, filter_bytes(problem));
  const auto written = AddressRange::of(out, rows.bytes());
  if (call_.problem.placement == Placement::overlapping || filter.overlaps(written)) {
    throw Failure(FFTLIFT_OVERLAP, "the output overlaps the weights, or only a part of the input");
  }
  Runtime& runtime = Runtime::get();
  if (!runtime.attached().over({AddressRange::of(in, rows.bytes()), filter, written}).empty()) {
    throw Failure(FFTLIFT_OVERLAP, "a filter's arrays must not be attached");
  }
  if (runtime.options().mode == Mode::fftw || !Lifecycle::Access(runtime.lifecycle())) return;
  // A forked child gets no engine, so it never meets its parent's queue.
  static JobQueue& queue = *new JobQueue;
  state_ = State::queued;
  queue.add(*this);
}

void FilterJob::run_on_gpu() noexcept {
  Runtime& runtime = Runtime::get();
  try {
    bool is_done = false;
    // The state changes before a fork goes ahead, or the child would filter the rows again.
    between_forks([&] {
      if (const Lifecycle::Access engine(runtime.lifecycle()); engine) {
        Operands operands = host_operands(call_, engine->pins());
        operands.filter = weights_;
        engine->execute(engine->schedule_for(call_.problem), operands);
        state_ = State::done;
        is_done = true;
      }
    });
    if (is_done) return;
  } catch (const std::exception& error) {
    runtime.count_failure(error);
  }
  state_ = State::left_to_host;
}

void FilterJob::finish() {
  wait_until([&] { return state_ != State::queued || getpid() != process_; });
  if (state_ != State::done) run_on_host();
}

void FilterJob::run_on_host() const {
  const Problem& rows = call_.problem;
  const bool real = rows.kind != Kind::c2c;
  const Index columns = filter_bytes(rows) / (real_size(rows.precision) * 2);
  std::vector<std::byte> row(filter_bytes(rows).size());
  const Arrays in_place{{row.data()}, {row.data()}};
  const fftw::Library* library =
      fftw::default_library(rows.precision, fftw::function_named("execute"));
  if (library == nullptr) throw Failure(FFTLIFT_BAD_ARGUMENT, "FFTW is not installed");
  const fftw::PlannerUse use(library->instance);
  const auto plan = [&](Kind kind, Direction direction) {
    auto made = fftw::Client(*library).plan(
        with_dense_strides(
            {real ? kind : Kind::c2c, rows.precision, direction, {{rows.axes[0].length}}}),
        in_place, FFTW_ESTIMATE);
    if (!made) throw Failure(FFTLIFT_BAD_ARGUMENT, "FFTW has no plan for these rows");
    return std::move(*made);
  };
  const auto forward = plan(Kind::r2c, Direction::forward);
  const auto backward = plan(Kind::c2r, Direction::backward);
  const Pointwise weigh = weighting(rows.precision, {1, columns}, row.data(), weights_);
  const Bytes pitch = real_size(rows.precision) * rows.batch[0].in;
  for (Index i = 0; i < rows.batch[0].length; ++i) {
    std::memcpy(row.data(), call_.arrays.in[0] + pitch * i, pitch.size());
    forward.execute(in_place);
    fftlift::run_on_host(weigh);
    backward.execute(in_place);
    std::memcpy(call_.arrays.out[0] + pitch * i, row.data(), pitch.size());
  }
}

}  // namespace fftlift
