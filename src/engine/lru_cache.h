#pragma once

#include <algorithm>
#include <exception>
#include <limits>
#include <map>
#include <memory>
#include <vector>

#include "core/scalars.h"
#include "process/locks.h"

namespace fftlift {

// Keeps the most recently used values up to a total weight. An evicted value lives on for as long
// as someone uses it. Values are made and destroyed outside the lock, as a cuFFT plan can take
// 100 ms: only threads that want the same key wait for one.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(Index capacity) : capacity_(capacity) {}

  template <class Make>
  std::shared_ptr<Value> get(const Key& key, Make make, Index weight = 1) EXCLUDES(level::leaf) {
    LeafLock lock(mutex_);
    auto found = entries_.find(key);
    for (; found != entries_.end() && !found->second.value; found = entries_.find(key))
      lock.wait(made_);
    if (found == entries_.end()) {
      auto evicted = make_room(weight);
      found = entries_.emplace(key, Entry{nullptr, weight}).first;
      weight_ += weight;
      std::shared_ptr<Value> value;
      std::exception_ptr error;
      lock.unlocked([&] {
        evicted.clear();
        try {
          value = make();
        } catch (...) {
          error = std::current_exception();
        }
      });
      made_.notify_all();
      if (error) {
        remove(found);
        std::rethrow_exception(error);
      }
      found->second.value = std::move(value);
    }
    found->second.last_use = ++clock_;
    return found->second.value;
  }

 private:
  struct Entry {
    std::shared_ptr<Value> value;  // null while it is being made
    Index weight = 1;
    Index last_use = std::numeric_limits<Index>::max();
  };
  using Entries = std::map<Key, Entry>;

  std::vector<std::shared_ptr<Value>> make_room(Index weight) REQUIRES(mutex_) {
    std::vector<std::shared_ptr<Value>> evicted;
    while (!entries_.empty() && weight_ + weight > capacity_) {
      const auto oldest = std::ranges::min_element(
          entries_, {}, [](const auto& entry) { return entry.second.last_use; });
      if (!oldest->second.value) break;
      evicted.push_back(oldest->second.value);
      remove(oldest);
    }
    return evicted;
  }

  void remove(Entries::iterator entry) REQUIRES(mutex_) {
    weight_ -= entry->second.weight;
    entries_.erase(entry);
  }

  LeafMutex mutex_;
  std::condition_variable made_;
  Entries entries_ GUARDED_BY(mutex_);
  Index capacity_;
  Index weight_ GUARDED_BY(mutex_) = 0;
  Index clock_ GUARDED_BY(mutex_) = 0;
};

}  // namespace fftlift
