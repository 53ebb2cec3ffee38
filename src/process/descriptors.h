// File descriptors. They share one table with the program's, which may close any that it did not
// open, and then reuse its number.
#pragma once

#include <sys/types.h>

#include <vector>

namespace fftlift {

// A descriptor, and the file that it had when it was noted.
class KnownDescriptor {
 public:
  explicit KnownDescriptor(int number = -1);

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_intact() const;

 private:
  int number_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

// While it lives, new descriptors stay clear of 0 to 9, which programs assign with dup2.
class LowDescriptorsTaken {
 public:
  LowDescriptorsTaken();
  LowDescriptorsTaken(const LowDescriptorsTaken&) = delete;
  LowDescriptorsTaken& operator=(const LowDescriptorsTaken&) = delete;
  ~LowDescriptorsTaken();

 private:
  std::vector<KnownDescriptor> placeholders_;
};

// After CUDA has started.
void note_driver_descriptors();
// Once this is false, a CUDA call could fail halfway, or act on one of the program's files.
bool driver_descriptors_are_intact();

}  // namespace fftlift
