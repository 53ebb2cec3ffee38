#pragma once

#include "resident/array.h"

namespace fftlift::resident {

// The process's attached arrays, which the registry holds. All but `over` need `mutex`, and throw
// Failure.
class AttachedArrays {
 public:
  // A forked child takes over its parent's arrays, but not the lock, which another thread may hold.
  AttachedArrays(ArrayRegistry& registry, const AttachedArrays* parent);

  // With no engine, the components live on the host.
  void attach(void* host, const Geometry& geometry, Index components,
              const std::shared_ptr<Engine>& engine);
  void detach(const Field& field);
  // `handle` is an attached address, or comes from `component_handle`.
  [[nodiscard]] Field find(const void* handle) const;
  // The same, but only the former.
  [[nodiscard]] Field find_whole(const void* host) const;
  // Each array once, in the order of their addresses.
  [[nodiscard]] Field over(const std::vector<AddressRange>& ranges) const;

  [[nodiscard]] bool has_gpus() const { return !gpus_.expired(); }
  // Takes the arrays off any other engine, whose GPUs were reset or are out of reach.
  void keep_to(const Engine* engine);
  // At exit: copies each array that only a GPU holds to the host, and keeps later ones there too.
  void leave_gpus();
  [[nodiscard]] bool has_left_gpus() const { return has_left_gpus_; }

  Mutex<level::resident> mutex;

 private:
  ArrayRegistry& registry_;
  std::weak_ptr<ResidentGpus> gpus_;
  bool has_left_gpus_ = false;
};

// A field and its first component have one address. So a component goes by the address of its
// second byte, where no array can start.
inline std::byte* component_handle(const ResidentArray& component) { return component.host() + 1; }

}  // namespace fftlift::resident
