// Lining up the operands of a pointwise call or a reduction, element by element.
#pragma once

#include "resident/array.h"

namespace fftlift::resident {

// The component of `operand` that goes with component `index` of `lead`. Null if it is empty.
// Throws Failure unless it has one component, or as many as `lead`.
ResidentArray* component_for(const Field& operand, const Field& lead, std::size_t index);

// Throws Failure unless `operand` has the shape of `whole`, or can be repeated to it.
void check_broadcast(const Geometry& operand, const Geometry& whole);
std::string describe(const Geometry& geometry);

// Where work on one array's elements is done: in its shards, or else on the host. It lives for one
// call.
class Broadcast {
 public:
  // Brings the sources there, in one order. `geometry` is that of `lead`, in the domain of the
  // work.
  Broadcast(const ResidentArray& lead, Geometry geometry,
            const std::vector<ResidentArray*>& sources);

  // Null on the host.
  [[nodiscard]] ResidentGpus* gpus() const { return gpus_; }
  [[nodiscard]] Index shards() const { return shards_; }
  [[nodiscard]] Order order() const { return order_; }
  [[nodiscard]] Triple shape(Index shard) const;
  [[nodiscard]] Operand operand(const ResidentArray* array, Index shard) const;

 private:
  [[nodiscard]] bool is_sharded_alike(const ResidentArray& array) const;

  Geometry geometry_;
  ResidentGpus* gpus_;
  Index shards_ = 1;
  Order order_ = Order::natural;
};

}  // namespace fftlift::resident
