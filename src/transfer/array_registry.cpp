#include "transfer/array_registry.h"

#include "process/forks.h"

namespace fftlift {

ArrayRegistry::ArrayRegistry(const ArrayRegistry* parent) {
  if (parent == nullptr) return;
  for (const auto& [begin, record] : parent->records_) {
    if (record.attachment) records_[begin] = {record.range, nullptr, record.attachment};
  }
}

void ArrayRegistry::attach(AddressRange range, std::shared_ptr<Attachment> attachment) {
  replace(range, std::move(attachment));
}

void ArrayRegistry::detach(AddressRange range) { replace(range, nullptr); }

void ArrayRegistry::replace(AddressRange range, std::shared_ptr<Attachment> attachment) {
  const auto change = [&] {
    const LeafLock lock(mutex_);
    const auto [first, last] = over(range);
    records_.erase(first, last);
    if (attachment) records_[range.begin] = {range, nullptr, attachment};
  };
  if (!between_forks(change)) change();
}

std::vector<std::shared_ptr<Attachment>> ArrayRegistry::attachments_over(AddressRange range) {
  std::vector<std::shared_ptr<Attachment>> found;
  const LeafLock lock(mutex_);
  for (auto [each, last] = over(range); each != last; ++each) {
    if (each->second.attachment) found.push_back(each->second.attachment);
  }
  return found;
}

std::pair<ArrayRegistry::Records::iterator, ArrayRegistry::Records::iterator> ArrayRegistry::over(
    AddressRange range) {
  auto first = records_.lower_bound(range.begin);
  if (first != records_.begin() && std::prev(first)->second.range.overlaps(range)) --first;
  return {first, records_.lower_bound(range.end)};
}

}  // namespace fftlift
