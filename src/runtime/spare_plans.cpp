#include "runtime/spare_plans.h"

#include <algorithm>

#include "runtime/records.h"

namespace fftlift {
namespace {

constexpr std::size_t most_spares = 8;

// A large plan holds large tables, which are worth keeping only beside a GPU's short execute.
bool is_worth_keeping(const Plan& plan) {
  constexpr Index most_points = Index{1} << 20U;
  return plan.wisdom_changes && (product_of_lengths(plan.problem.axes) <= most_points ||
                                 (plan.record && plan.record->last_route != Route::fftw));
}

bool can_stand_in(const Plan& spare, const Plan& wanted) {
  const auto aligned_alike = [&](Side side) {
    constexpr Index simd_alignment = 16;  // as fftw_alignment_of counts
    return (spare.made_for.on(side)[0] - wanted.arrays.on(side)[0]) % simd_alignment == 0;
  };
  const bool is_split = wanted.problem.split_in || wanted.problem.split_out;
  return spare.problem == wanted.problem && spare.flags == wanted.flags &&
         spare.cpu.threads == wanted.cpu.threads && spare.wisdom_changes == wanted.wisdom_changes &&
         (is_split ? spare.made_for == wanted.arrays
                   : std::ranges::all_of(both_sides, aligned_alike));
}

}  // namespace

SparePlans::SparePlans() {
  // So that destroying a plan cannot fail.
  for (auto& spares : spares_) spares.reserve(most_spares + 1);
}

void* SparePlans::keep(void* handle, std::unique_ptr<Plan> plan) {
  if (!is_worth_keeping(*plan)) return handle;
  auto& spares = spares_[static_cast<std::size_t>(plan->problem.precision)];
  spares.push_back({handle, std::move(plan)});
  if (spares.size() <= most_spares) return nullptr;
  void* oldest = spares.front().handle;
  spares.erase(spares.begin());
  return oldest;
}

void* SparePlans::take(Plan& plan) {
  auto& spares = spares_[static_cast<std::size_t>(plan.problem.precision)];
  const auto spare = std::ranges::find_if(
      spares, [&](const Spare& each) { return can_stand_in(*each.plan, plan); });
  if (spare == spares.end()) return nullptr;
  void* handle = spare->handle;
  plan.made_for = spare->plan->made_for;
  plan.has_moved = plan.made_for != plan.arrays;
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
