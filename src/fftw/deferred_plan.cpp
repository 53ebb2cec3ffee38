#include "fftw/deferred_plan.h"

#include <fftw3.h>

#include <bit>

#include "fftw/planner_gate.h"
#include "fftw/shared_wisdom.h"
#include "process/shield.h"
#include "system/host.h"
#include "system/mappings.h"

namespace fftlift::fftw {
namespace {

AddressRange pages_under(const Call& call, Side side) {
  const auto planes = spans_of(call, side);
  return pages_of(planes.front().joined(planes.back()));
}

// FFTW builds the arrays' alignment, their placement and the distance between split planes into a
// plan. So each side moves as a whole, by whole pages, and both together if they share memory.
class ScratchArrays {
 public:
  ScratchArrays(const Problem& problem, const Arrays& like) : arrays_(like) {
    const Call call{problem, like};
    std::array spans{pages_under(call, Side::in), pages_under(call, Side::out)};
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

// They may be waiting at the planner's gate, and could then not run the measuring.
bool uses_programs_threads(const Instance& instance, int threads) {
  return threads > 1 && instance.has_programs_threads;
}

}  // namespace

bool DeferredPlan::is_possible(const Library& library, const Problem& problem,
                               const Arrays& arrays) {
  constexpr Bytes widest_scratch = 1_GiB * 16384;
  return !uses_programs_threads(library.instance, library.instance.threads) &&
         std::ranges::all_of(both_sides, [&](Side side) {
           return pages_under({problem, arrays}, side).bytes() < widest_scratch;
         });
}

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
    is_measured_ = false;  // the estimated plan serves until the next attempt
  }
  set(instance.threads, instance.time_limit);
}

void DeferredPlan::measure() {
  if (is_measured_ || uses_programs_threads(library_.instance, threads_)) return;
  uncancellable([&] {
    try {
      with_planner_idle(library_.instance, [this] {
        if (!is_measured_) measure_while_planning();
      });
    } catch (const std::bad_alloc&) {
      return;
    }
  });
}

// Attempts become rarer, as each one that fails may have waited.
void DeferredPlan::note_cpu_execute() {
  if (const std::size_t count = ++cpu_executes_; count > 1 && std::has_single_bit(count)) measure();
}

}  // namespace fftlift::fftw
