// A plan's handle is the real FFTW's own. This table finds what fftlift knows about it.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "core/problem.h"
#include "planner/cpu_model.h"

namespace fftlift {

struct Record;

struct Plan {
  Problem problem;  // as planned
  Arrays arrays;
  CpuPlan cpu{};
  Seconds fftw_time{};               // by the model
  std::shared_ptr<Record> record{};  // null if it stays with FFTW and nobody is counting
  bool may_lift = false;
  bool awaits_reading = false;     // so `fftw_time` is that of a good plan, not of this one
  bool skipped_measuring = false;  // so FFTW's plan is fit only for emergencies
  int copies = 1;
  unsigned flags = 0;
  // Of a plan that FFTW could estimate once for many: the wisdom that it had.
  std::optional<Index> wisdom_changes{};
  Arrays made_for = arrays;
  bool has_moved = false;  // it is a spare, which FFTW made for other arrays
};

// Finding takes no lock and writes nothing. The caller serialises changes.
class PlanTable {
 public:
  [[nodiscard]] Plan* find(const void* handle) const {
    const Node* node = find_node(handle, handle);
    return node == nullptr ? nullptr : node->plan.load(std::memory_order_acquire);
  }

  // Replaces and returns what was known of an earlier plan at this address. Null only forgets that.
  std::unique_ptr<Plan> set(const void* handle, std::unique_ptr<Plan> plan);

 private:
  // Nodes are reused but never freed, so a reader can always walk on.
  struct Node {
    std::atomic<const void*> handle{nullptr};
    std::atomic<Plan*> plan{nullptr};
    Node* next = nullptr;
  };
  static constexpr unsigned bucket_bits = 13;

  static std::size_t bucket_of(const void* handle) {
    return reinterpret_cast<std::uintptr_t>(handle) * 0x9e3779b97f4a7c15 >> (64 - bucket_bits);
  }

  [[nodiscard]] Node* find_node(const void* handle, const void* wanted) const {
    Node* node = buckets_[bucket_of(handle)].load(std::memory_order_acquire);
    while (node != nullptr && node->handle.load(std::memory_order_acquire) != wanted) {
      node = node->next;
    }
    return node;
  }

  std::array<std::atomic<Node*>, std::size_t{1} << bucket_bits> buckets_{};
};

inline constinit PlanTable plan_table;

}  // namespace fftlift
