#include "fftw/deferred_plan.h"

#include <fftw3.h>

#include <bit>

#include "core/host.h"
#include "core/mappings.h"
#include "fftw/planner_gate.h"
#include "fftw/shared_wisdom.h"
#include "process/shield.h"

namespace fftlift::fftw {
namespace {

// FFTW builds the arrays' alignment, their placement and the distance between split planes into a
// plan. So each side moves as a whole, by whole pages, and both together if they share memory.
class ScratchArrays {
 public:
  ScratchArrays(const Problem& problem, const Arrays& like) : arrays_(like) {
    const Call call{problem, like};
    std::array<AddressRange, 2> spans;
    for (const Side side : both_sides) {
      const auto planes = spans_of(call, side);
      spans[static_cast<std::size_t>(side)] = pages_of(planes.front().joined(planes.back()));
    }
    const bool shared = spans[0].overlaps(spans[1]);
    if (shared) spans.fill(spans[0].joined(spans[1]));
    const Bytes in = layout_of(problem, Side::in).bytes();
    const Bytes out = layout_of(problem, Side::out).bytes();
    if ((problem.placement == Placement::in_place ? std::max(in, out) : in + out) >
        available_host_memory())
      throw std::bad_alloc();
    for (std::size_t side = 0; side < spans.size(); ++side) {
      if (side == 0 || !shared) pages_[side] = Pages(spans[side].bytes(), true);
      // By integers, as a plan from wisdom may have been made on null arrays.
      const std::uintptr_t shift = pages_[shared ? 0 : side].range().begin - spans[side].begin;
      for (std::byte*& plane : side == 0 ? arrays_.in : arrays_.out)
        plane = reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(plane) + shift);
    }
  }

  [[nodiscard]] const Arrays& arrays() const { return arrays_; }

 private:
  Arrays arrays_;
  std::array<Pages, 2> pages_;
};

}  // namespace

DeferredPlan::DeferredPlan(const Library& library, const Problem& problem, const Arrays& arrays,
                           unsigned flags)
    : library_(library),
      problem_(problem),
      arrays_(arrays),
      flags_(flags & ~(FFTW_WISDOM_ONLY | FFTW_ESTIMATE)),
      threads_(library.instance.threads),
      time_limit_(library.instance.time_limit) {
  open_shared_wisdom(library);
  count_unseen_planning(library);
}

void DeferredPlan::measure_while_planning() noexcept {
  Instance& instance = library_.instance;
  const bool changes_threads = threads_ != instance.threads;
  const bool changes_limit = time_limit_ != instance.time_limit;
  const auto set = [&](int threads, double time_limit) {
    if (const Library* library = instance.threads_library; library != nullptr && changes_threads)
      Client(*library).call(problem_.precision, "plan_with_nthreads", threads);
    if (changes_limit) Client(library_).call(problem_.precision, "set_timelimit", time_limit);
  };
  try {
    const ScratchArrays scratch(problem_, arrays_);
    set(threads_, time_limit_);
    ++instance.wisdom_changes;
    import_shared_wisdom(library_);
    plan_ = Client(library_).plan(problem_, scratch.arrays(), flags_ | FFTW_WISDOM_ONLY);
    if (!plan_) {
      plan_ = Client(library_).plan(problem_, scratch.arrays(), flags_);
      export_shared_wisdom(library_);
    }
    is_measured_ = plan_.has_value();
  } catch (const std::exception&) {
    // The estimated plan serves until the next attempt.
  }
  set(instance.threads, instance.time_limit);
}

void DeferredPlan::measure() {
  if (is_measured_) return;
  uncancellable([&] {
    constexpr Seconds patience{0.1};
    with_planners_idle(patience, [&] {
      if (!is_measured_) measure_while_planning();
    });
  });
}

// Attempts become rarer, as each one that fails may have waited.
void DeferredPlan::note_cpu_execute() {
  if (const std::size_t count = ++cpu_executes_; count > 1 && std::has_single_bit(count)) measure();
}

}  // namespace fftlift::fftw
