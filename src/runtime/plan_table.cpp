#include "runtime/plan_table.h"

namespace fftlift {

void PlanTable::Buckets::add(const void* handle, PlanInfo* plan) const {
  Node* node = find(handle, nullptr);
  if (node == nullptr) {
    Node& head = bucket_of(handle);
    node = new Node{.next = head.next.load()};
    head.next.store(node, std::memory_order_release);
  }
  node->plan.store(plan, std::memory_order_release);
  node->handle.store(handle, std::memory_order_release);
}

void PlanTable::grow() {
  constexpr unsigned fewest_bits = 7;
  const Buckets* old = buckets_;
  auto larger =
      std::make_unique<Buckets>(Buckets{old == nullptr ? fewest_bits : old->bits + 1, old});
  for (std::size_t i = 0; old != nullptr && i < old->first.size(); ++i) {
    for (const Node* node = &old->first[i]; node != nullptr; node = node->next) {
      if (node->handle != nullptr) larger->add(node->handle, node->plan);
    }
  }
  buckets_ = larger.release();
}

void PlanTable::insert(const void* handle, std::unique_ptr<PlanInfo>& plan) {
  const ReentrantLock::Hold hold(changing_);
  if (buckets_ == nullptr || size_ >= buckets_.load()->first.size()) grow();
  ++size_;
  buckets_.load()->add(handle, plan.get());
  if (plan.release()->is_followed()) ++followed_[hash_of(handle, followed_bits)];
}

std::unique_ptr<PlanInfo> PlanTable::remove(const void* handle) noexcept {
  if (find(handle) == nullptr) return nullptr;
  const ReentrantLock::Hold hold(changing_);
  Node* node = buckets_.load()->find(handle, handle);
  node->handle.store(nullptr, std::memory_order_release);
  --size_;
  std::unique_ptr<PlanInfo> plan(node->plan.exchange(nullptr));
  if (plan->is_followed()) --followed_[hash_of(handle, followed_bits)];
  return plan;
}

}  // namespace fftlift
