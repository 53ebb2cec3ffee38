#include "runtime/plan_table.h"

namespace fftlift {

void PlanTable::set(const void* handle, std::unique_ptr<Plan> plan) {
  if (Node* old = find_node(handle, handle)) {
    old->handle = nullptr;
    delete old->plan.exchange(nullptr);
  }
  if (!plan) return;
  Node* node = find_node(handle, nullptr);
  if (node == nullptr) {
    std::atomic<Node*>& bucket = buckets_[bucket_of(handle)];
    node = new Node{.next = bucket};
    bucket = node;
  }
  node->plan = plan.release();
  node->handle = handle;
}

}  // namespace fftlift
