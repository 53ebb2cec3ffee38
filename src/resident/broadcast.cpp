#include "resident/broadcast.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "resident/error.h"

namespace fftlift::resident {
namespace {

Triple as_triple(std::vector<Index> values, Index missing) {
  values.insert(values.begin(), 3 - values.size(), missing);
  return {values[0], values[1], values[2]};
}

}  // namespace

ResidentArray* component_for(const Field& operand, const Field& lead, std::size_t index) {
  if (operand.size() > 1 && operand.size() != lead.size()) {
    throw Failure(FFTLIFT_MISMATCH,
                  fmt::format("an operand has {} components, where the first argument has {}",
                              operand.size(), lead.size()));
  }
  return operand.empty() ? nullptr : operand[index % operand.size()].get();
}

std::string describe(const Geometry& geometry) {
  return fmt::format("{} {} {}", fmt::join(geometry.shape(), "x"),
                     geometry.is_complex() ? "complex" : "real",
                     geometry.precision == Precision::f32 ? "floats" : "doubles");
}

void check_broadcast(const Geometry& operand, const Geometry& whole) {
  const std::vector<Index> own = operand.shape();
  const std::vector<Index> wanted = whole.shape();
  const auto fits = [](Index length, Index full) { return length == full || length == 1; };
  if (operand.precision != whole.precision || own.size() > wanted.size() ||
      !std::equal(own.rbegin(), own.rend(), wanted.rbegin(), fits)) {
    throw Failure(FFTLIFT_MISMATCH, fmt::format("an array of {} does not match one of {}",
                                                describe(operand), describe(whole)));
  }
}

Broadcast::Broadcast(const ResidentArray& lead, Geometry geometry,
                     const std::vector<ResidentArray*>& sources)
    : geometry_(std::move(geometry)), gpus_(lead.gpus()) {
  if (gpus_ == nullptr ||
      std::ranges::count(sources, gpus_, &ResidentArray::gpus) < std::ssize(sources)) {
    gpus_ = nullptr;
    for (ResidentArray* source : sources) source->make_current_on_host();
    return;
  }
  shards_ = lead.shards();
  std::vector<ResidentArray*> alike;
  for (ResidentArray* source : sources) {
    source->make_current_on_gpus();
    is_sharded_alike(*source) ? alike.push_back(source) : source->replicate();
  }
  // The other operands keep their new order, so a loop's constant arrays move only once.
  const bool follows_lead = alike.empty() || std::ranges::contains(alike, &lead);
  const bool wants_shuffled =
      follows_lead ? lead.order() == Order::shuffled
                   : std::ranges::contains(alike, Order::shuffled, &ResidentArray::order);
  if (wants_shuffled && !geometry_.has_padded_rows() &&
      std::ranges::all_of(alike, &ResidentArray::can_be_shuffled))
    order_ = Order::shuffled;
  for (ResidentArray* source : alike) source->put_in(order_);
}

bool Broadcast::is_sharded_alike(const ResidentArray& array) const {
  return array.shards() == shards_ &&
         (shards_ == 1 || array.geometry().shape() == geometry_.shape());
}

Triple Broadcast::shape(Index shard) const {
  return as_triple(geometry_.box(order_, shards_, shard).shape(), 1);
}

Operand Broadcast::operand(const ResidentArray* array, Index shard) const {
  if (array == nullptr) return {};
  const Geometry& own = array->geometry();
  const bool is_replica = gpus_ != nullptr && !is_sharded_alike(*array);
  std::byte* data = gpus_ == nullptr ? array->host()
                    : is_replica     ? array->device()->replica(shard)
                                     : array->device()->data(shard);
  std::vector<Index> strides =
      (is_replica ? own.box() : own.box(order_, shards_, shard)).view().strides;
  const std::vector<Index> lengths = own.shape();
  const std::vector<Slice> slices = geometry_.box(order_, shards_, shard).slices;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (lengths[axis] == 1) strides[axis] = 0;
    if (is_replica)
      data = data + real_size(own.precision) * strides[axis] *
                        slices[slices.size() - lengths.size() + axis].first;
  }
  return {data, own.is_complex(), as_triple(strides, 0), shape(shard)};
}

}  // namespace fftlift::resident
