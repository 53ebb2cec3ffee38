#include "runtime/spare_plans.h"

#include <algorithm>

#include "runtime/records.h"

namespace fftlift {
namespace {

constexpr std::size_t most_spares = 4;

bool can_stand_in(const Plan& spare, const Plan& wanted) {
  const auto aligned_alike = [&](Side side) {
    constexpr Index simd_alignment = 16;  // as fftw_alignment_of counts
    return (spare.arrays.on(side)[0] - wanted.arrays.on(side)[0]) % simd_alignment == 0;
  };
  return spare.problem == wanted.problem && spare.flags == wanted.flags &&
         spare.cpu.threads == wanted.cpu.threads && std::ranges::all_of(both_sides, aligned_alike);
}

}  // namespace

void* SparePlans::keep(void* handle, const Plan& plan) {
  const Problem& problem = plan.problem;
  if (!plan.may_lift || plan.record->last_route == Route::fftw || plan.cpu.measured ||
      plan.cpu.mkl || problem.split_in || problem.split_out) {
    return handle;
  }
  auto& spares = spares_[static_cast<std::size_t>(problem.precision)];
  spares.push_back({handle, plan});
  if (spares.size() <= most_spares) return nullptr;
  void* oldest = spares.front().handle;
  spares.pop_front();
  return oldest;
}

void* SparePlans::take(const Plan& plan) {
  auto& spares = spares_[static_cast<std::size_t>(plan.problem.precision)];
  const auto spare = std::ranges::find_if(
      spares, [&](const Spare& each) { return can_stand_in(each.plan, plan); });
  if (spare == spares.end()) return nullptr;
  void* handle = spare->handle;
  spares.erase(spare);
  return handle;
}

std::vector<void*> SparePlans::take_all(Precision precision) {
  auto& spares = spares_[static_cast<std::size_t>(precision)];
  std::vector<void*> handles(spares.size());
  std::ranges::transform(spares, handles.begin(), &Spare::handle);
  spares.clear();
  return handles;
}

}  // namespace fftlift
