// A plan's handle is the real FFTW's own. This table finds what fftlift knows about it.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "distributed/plan.h"
#include "fftw/deferred_plan.h"
#include "fftw/fingerprint.h"
#include "routing/router.h"

namespace fftlift {

struct Record;

// What each execute of a plan does. Each state includes the work of those before it.
enum class PlanState : std::uint8_t {
  passed_through,  // FFTW's own call, and nothing else
  counted,         // timed for a report, or run on its measured twin
  observed,        // its arrays and callers are noted too, for the forecast
  candidate,       // the Router is asked where it runs
};

// Once it is in the table, only the mutable members change.
struct PlanInfo {
  PlanInfo(Problem planned, const Arrays& on, unsigned planner_flags, const fftw::Library* by)
      : problem(std::move(planned)), arrays(on), flags(planner_flags), library(by) {}

  Problem problem;  // as planned
  Arrays arrays;
  unsigned flags;
  const fftw::Library* library;  // null for one of Python's, which has no handle and is in no table
  fftw::Fingerprint fingerprint{};
  CpuPlan cpu{};
  Costs costs{};  // by the model
  PlanState state = PlanState::passed_through;
  // If the program asked for measuring, and the handle is an estimated plan.
  std::unique_ptr<fftw::DeferredPlan> deferred{};
  // If it is fftw_mpi's, and a candidate on every rank.
  std::unique_ptr<distributed::DistributedPlan> distributed{};
  // Null if it stays with FFTW and nobody is counting. Get it with Runtime::record_of.
  mutable std::shared_ptr<Record> record{};
  mutable std::atomic<pid_t> record_process{0};
  mutable std::atomic<int> copies{1};

  [[nodiscard]] bool is_followed() const { return state != PlanState::passed_through; }
  [[nodiscard]] bool may_move() const {
    return state == PlanState::candidate && !(distributed && distributed->is_retired());
  }

  // False if unseen code has destroyed this plan, and the live `handle` is another one.
  [[nodiscard]] bool describes(const fftw::Library& callers, const void* handle) const {
    const fftw::Vendor vendor = library->instance.vendor;
    return callers.precision == library->precision && callers.instance.vendor == vendor &&
           fftw::fingerprint_of(vendor, handle) == fingerprint;
  }
};

// Owns the PlanInfos, for any thread. Finding takes no lock and writes nothing. Each step of a
// change leaves the table valid.
class PlanTable {
 public:
  [[nodiscard]] const PlanInfo* find(const void* handle) const {
    const Buckets* buckets = buckets_.load(std::memory_order_acquire);
    const Node* node = buckets == nullptr ? nullptr : buckets->find(handle, handle);
    return node == nullptr ? nullptr : node->plan.load(std::memory_order_acquire);
  }

  // Null for most plans that are not followed, from a table that stays in the cache.
  [[nodiscard]] const PlanInfo* find_followed(const void* handle) const {
    return followed_[hash_of(handle, followed_bits)].load(std::memory_order_relaxed) == 0
               ? nullptr
               : find(handle);
  }

  // There must be no entry for the handle. If this throws, `plan` is still the caller's.
  void insert(const void* handle, std::unique_ptr<PlanInfo>& plan);
  std::unique_ptr<PlanInfo> remove(const void* handle) noexcept;

 private:
  static constexpr unsigned followed_bits = 12;

  static std::size_t hash_of(const void* handle, unsigned bits) {
    return reinterpret_cast<std::uintptr_t>(handle) * 0x9e3779b97f4a7c15 >> (64 - bits);
  }

  struct Node {
    std::atomic<const void*> handle{nullptr};
    std::atomic<PlanInfo*> plan{nullptr};
    std::atomic<Node*> next{nullptr};
  };

  // Nodes are reused, and outgrown buckets kept, but none is freed: a reader may be on it.
  struct Buckets {
    unsigned bits;
    const Buckets* outgrown;
    std::vector<Node> first = std::vector<Node>(std::size_t{1} << bits);

    [[nodiscard]] Node& bucket_of(const void* handle) const {
      return const_cast<Node&>(first[hash_of(handle, bits)]);
    }
    [[nodiscard]] Node* find(const void* handle, const void* wanted) const {
      Node* node = &bucket_of(handle);
      while (node != nullptr && node->handle.load(std::memory_order_acquire) != wanted) {
        node = node->next.load(std::memory_order_acquire);
      }
      return node;
    }
    void add(const void* handle, PlanInfo* plan) const;
  };

  void grow();

  std::atomic<const Buckets*> buckets_{nullptr};
  std::array<std::atomic<std::uint32_t>, std::size_t{1} << followed_bits> followed_{};  // counts
  std::size_t size_ = 0;
  ReentrantLock changing_;
};

inline constinit PlanTable plan_table;

}  // namespace fftlift
