#pragma once

#include "runtime/runtime.h"

namespace fftlift {

// Sole use of the attached arrays, and of the engine that they are on, for as long as it lives.
// Make it shielded, on a large stack. Its functions throw resident::Failure.
class ResidentAccess {
 public:
  explicit ResidentAccess(bool starts_engine = false);
  ResidentAccess(const ResidentAccess&) = delete;
  ResidentAccess& operator=(const ResidentAccess&) = delete;
  // With --verify, it fills the stale host copies of what `find` gave with NaN.
  ~ResidentAccess();

  [[nodiscard]] resident::AttachedArrays& arrays() { return arrays_; }
  resident::Field find(const void* handle);

  void attach(void* host, const Geometry& geometry, Index components);
  // It is detached even if its contents are lost.
  void release(const resident::Field& field);

 private:
  Runtime& runtime_;
  resident::AttachedArrays& arrays_;
  ResidentLock lock_;
  std::optional<Lifecycle::Access> engine_;
  resident::Field found_;
};

}  // namespace fftlift
