// An attached array: its shards, and which copy of it is current.
#pragma once

#include "resident/geometry.h"
#include "resident/site.h"

namespace fftlift::resident {

class Array {
 public:
  // With no site, the array lives on the host.
  Array(std::byte* host, Geometry geometry, std::shared_ptr<Site> site);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array();

  [[nodiscard]] std::byte* host() const { return range_.data(); }
  [[nodiscard]] AddressRange range() const { return range_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] Site* site() const { return site_.get(); }
  [[nodiscard]] Index shards() const { return std::max<Index>(std::ssize(shards_), 1); }
  [[nodiscard]] Order order() const { return order_; }
  [[nodiscard]] ShardBox box(Index shard) const { return geometry_.box(order_, shards(), shard); }
  [[nodiscard]] std::byte* data(Index shard) const {
    return site_ ? shards_[static_cast<std::size_t>(shard)]->data() : host();
  }
  [[nodiscard]] bool can_be_shuffled() const;

  // Each brings one copy up to date, or throws Failure if the array is lost.
  void make_current_on_host();
  void make_current_in_shards();
  void put_in(Order order);

  // Each notes that all other copies are now stale.
  void written_on_host();
  void written_in_shards(Order order);
  void show_face(bool spectral) { geometry_.spectral = spectral; }
  void lose();
  // For `work` that overwrites the array's only copy. If it fails, the array is lost, and Failure
  // says so, as it may be half done.
  void overwrite_with(FunctionRef<void()> work);

  // The site is out of reach. If `may_free` is false, not even its memory can be given back.
  void leave_site(bool may_free);
  // At exit, when the program may have freed the host's array: so it keeps a copy of its own.
  void save_and_leave_site();

 private:
  void move(Side side, std::byte* array);

  AddressRange range_;
  Geometry geometry_;
  std::shared_ptr<Site> site_;
  std::vector<Gpu::Block> shards_;
  std::unique_ptr<std::byte[]> saved_;  // the only current copy, if there is one
  Order order_ = Order::natural;
  bool on_host_ = true;
  bool in_shards_ = false;
};

}  // namespace fftlift::resident
