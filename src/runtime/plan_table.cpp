#include "runtime/plan_table.h"

namespace fftlift {

std::unique_ptr<Plan> PlanTable::set(const void* handle, std::unique_ptr<Plan> plan) {
  std::unique_ptr<Plan> earlier;
  if (Node* old = find_node(handle, handle)) {
    old->handle = nullptr;
    earlier.reset(old->plan.exchange(nullptr));
  }
  if (!plan) return earlier;
  Node* node = find_node(handle, nullptr);
  if (node == nullptr) {
    std::atomic<Node*>& bucket = buckets_[bucket_of(handle)];
    node = new Node{.next = bucket};
    bucket = node;
  }
  node->plan = plan.release();
  node->handle = handle;
  return earlier;
}

}  // namespace fftlift
