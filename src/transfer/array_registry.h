// What fftlift knows about the program's arrays, by address.
#pragma once

#include <map>

#include "device/backend.h"
#include "process/locks.h"

namespace fftlift {

// PinCache's knowledge of an array. Destroying it retires the pin, and needs the registry's mutex.
class PinRecord : public Resource {};
// What fftlift_attach made of an array.
class Attachment : public Resource {};

// One for each process, which any shielded thread may use. Records never overlap. They are added
// and removed only between forks, so that a child can read its parent's.
class ArrayRegistry {
 public:
  struct Record {
    AddressRange range;
    std::unique_ptr<PinRecord> pin{};
    std::shared_ptr<Attachment> attachment{};
  };
  using Records = std::map<std::uintptr_t, Record>;  // by first address

  // A forked child takes over the attachments of its `parent`, and none of its pins.
  explicit ArrayRegistry(const ArrayRegistry* parent = nullptr);

  // No other attachment may overlap the range. Any pins there are retired.
  void attach(AddressRange range, std::shared_ptr<Attachment> attachment) EXCLUDES(level::leaf);
  void detach(AddressRange range) EXCLUDES(level::leaf);
  // In the order of their addresses.
  std::vector<std::shared_ptr<Attachment>> attachments_over(AddressRange range)
      EXCLUDES(level::leaf);

 private:
  friend class PinCache;

  std::pair<Records::iterator, Records::iterator> over(AddressRange range) REQUIRES(mutex_);
  void replace(AddressRange range, std::shared_ptr<Attachment> attachment) EXCLUDES(level::leaf);

  LeafMutex mutex_;
  Records records_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
