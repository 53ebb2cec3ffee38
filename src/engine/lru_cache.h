#pragma once

#include <algorithm>
#include <map>
#include <memory>

#include "core/scalars.h"
#include "process/locks.h"

namespace fftlift {

// Keeps the most recently used values up to a total weight. An evicted value lives on for as long
// as someone uses it.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(Index capacity) : capacity_(capacity) {}

  template <class Make>
  std::shared_ptr<Value> get(const Key& key, Make make, Index weight = 1) EXCLUDES(level::leaf) {
    const LeafLock lock(mutex_);
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      while (!entries_.empty() && weight_ + weight > capacity_) evict_oldest();
      found = entries_.emplace(key, Entry{make(), weight}).first;
      weight_ += weight;
    }
    found->second.last_use = ++clock_;
    return found->second.value;
  }

 private:
  struct Entry {
    std::shared_ptr<Value> value;
    Index weight = 1;
    Index last_use = 0;
  };

  void evict_oldest() REQUIRES(mutex_) {
    const auto oldest = std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.last_use; });
    weight_ -= oldest->second.weight;
    entries_.erase(oldest);
  }

  LeafMutex mutex_;
  std::map<Key, Entry> entries_ GUARDED_BY(mutex_);
  Index capacity_;
  Index weight_ GUARDED_BY(mutex_) = 0;
  Index clock_ GUARDED_BY(mutex_) = 0;
};

}  // namespace fftlift
