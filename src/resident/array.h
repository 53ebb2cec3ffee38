#pragma once

#include "engine/engine.h"
#include "resident/pointwise_queue.h"

namespace fftlift::resident {

// What the resident arrays on one engine share. Each of them keeps it alive.
struct ResidentGpus {
  explicit ResidentGpus(std::shared_ptr<Engine> running)
      : engine(std::move(running)), workspace(engine->gpus(), Workspace::Life::many_executes) {}

  std::shared_ptr<Engine> engine;
  Workspace workspace;
  PointwiseQueue queue;
};

// An attached array, or one component of a vector field. It owns the copy on the GPUs, and knows
// which copies are current; if none is, the array is lost. It is used under the resident lock.
class ResidentArray final : public Attachment {
 public:
  // `field` spans all components. With no GPUs, the array lives on the host.
  ResidentArray(std::byte* host, Geometry geometry, AddressRange field,
                std::shared_ptr<ResidentGpus> gpus);
  ~ResidentArray() override { leave_gpus(true); }

  [[nodiscard]] std::byte* host() const { return range_.data(); }
  [[nodiscard]] AddressRange range() const { return range_; }
  [[nodiscard]] AddressRange field() const { return field_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  // Both are null if it lives on the host.
  [[nodiscard]] ResidentGpus* gpus() const { return gpus_.get(); }
  [[nodiscard]] DeviceArray* device() const { return device_.get(); }
  [[nodiscard]] Index shards() const { return device_ ? device_->shards() : 1; }
  [[nodiscard]] Order order() const { return device_ ? device_->order() : Order::natural; }
  [[nodiscard]] bool can_be_shuffled() const;
  [[nodiscard]] bool is_lost() const {
    return !on_host_ && !is_saved_ && !(device_ && device_->is_valid());
  }

  // Each brings one copy up to date, or throws Failure if the array is lost. A copy on the GPUs may
  // still wait for the pointwise queue.
  void make_current_on_host();
  void make_current_on_gpus();
  void put_in(Order order);
  void replicate();
  // Launches the pointwise calls that use it.
  void flush() const;

  // Each notes that all other copies are now stale.
  void written_on_host();
  void written_on_gpus(Order order);
  void set_domain(Domain domain);
  void lose();

  // For fftlift_fetch and fftlift_send, after which the program may read the host's array.
  void fetch();
  void sent();

  // For --verify: fills the host's array with NaN, unless the program has a right to read it or an
  // execute is using it. With no GPU, the data then lives in `host_data`.
  void poison_if_stale();
  void count_host_user(int change) { host_users_ += change; }
  [[nodiscard]] std::byte* host_data() const { return is_saved_ ? saved_.get() : host(); }

  // A cheap sign that the program has written to the host's array since fftlift last did.
  void note_first_bytes();
  [[nodiscard]] bool has_new_first_bytes() const;

  // If `may_free` is false, the GPUs are out of reach, and not even their memory can be given back.
  void leave_gpus(bool may_free) noexcept;
  // At exit, when the program may have freed the host's array: so it keeps a copy of its own.
  void save_and_leave_gpus();

 private:
  void copy(Side side, std::byte* array);
  std::byte* room_to_save();

  AddressRange range_;
  AddressRange field_;
  Geometry geometry_;
  std::shared_ptr<ResidentGpus> gpus_;
  std::unique_ptr<DeviceArray> device_;
  std::unique_ptr<std::byte[]> saved_;  // for the data, where the host's array cannot hold it
  bool is_saved_ = false;
  bool on_host_ = true;
  bool is_fetched_ = true;  // nothing has written to it since it was attached, sent or fetched
  bool is_poisoned_ = false;
  Index host_users_ = 0;
  std::array<std::byte, 64> first_bytes_{};
};

using SharedArray = std::shared_ptr<ResidentArray>;
// What an address stands for in the API: an array, a component, or all of a field's components.
using Field = std::vector<SharedArray>;

}  // namespace fftlift::resident
