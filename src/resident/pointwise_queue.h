#pragma once

#include "engine/device_array.h"

namespace fftlift::resident {

// Holds pointwise calls back until something else needs one of their arrays, so that neighbours run
// as one kernel. It is used under the resident lock. An array must be flushed before any other use
// of its memory, and before its destruction.
class PointwiseQueue {
 public:
  struct Share {
    Triple shape;
    Assignment<Operand> assignment;
  };
  struct Entry {
    // Entries can be fused if these agree, as each GPU thread then keeps to its own elements.
    std::tuple<Precision, std::vector<Index>, Order> layout;
    DeviceArray* written;
    std::vector<const DeviceArray*> read;
    std::vector<Share> shares;  // for each shard of `written`
  };

  void add(Entry entry);
  // Launches the entries that use these arrays, and those that must come before them. If that
  // fails, all arrays that were waiting for a result are marked invalid.
  void flush(std::vector<const DeviceArray*> arrays);
  void discard();

 private:
  std::vector<Entry> entries_;
};

}  // namespace fftlift::resident
