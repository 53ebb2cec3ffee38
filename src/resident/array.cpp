#include "resident/array.h"

#include <cstring>

#include "core/host.h"
#include "resident/error.h"

namespace fftlift::resident {
namespace {

// Only the first length decides, so the operands and the two sides of a transform always agree.
Index shards_for(const Geometry& geometry, const Site& site) {
  const Index length = geometry.lengths[0];
  if (geometry.lengths.size() > 1) return length >= shortest_sharded_axis ? site.gpus() : 1;
  const bool crowds_one_gpu = real_size(geometry.precision) * 16 * length > site.gpu(0).bound();
  return crowds_one_gpu && geometry.storage != Storage::padded && length >= most_shards
             ? site.gpus()
             : 1;
}

// A shard's bytes within the whole array, padding and all.
HostBox host_box(const Geometry& geometry, Order order, Index shards, Index shard) {
  Geometry stored = geometry;
  stored.spectral = true;
  Layout layout = stored.layout();
  const ShardBox box = stored.box(order, shards, shard);
  Index first = 0;
  for (std::size_t axis = 0; axis < box.slices.size(); ++axis) {
    layout.extents[axis].length = box.slices[axis].count;
    first += box.slices[axis].first * layout.extents[axis].stride;
  }
  HostBox host = pack(layout).box;
  host.offset = real_size(geometry.precision) * first;
  return host;
}

}  // namespace

Array::Array(std::byte* host, Geometry geometry, std::shared_ptr<Site> site)
    : range_(AddressRange::of(host, geometry.bytes())),
      geometry_(std::move(geometry)),
      site_(std::move(site)) {
  for (Index shard = 0, count = site_ ? shards_for(geometry_, *site_) : 0; shard < count; ++shard) {
    shards_.push_back(site_->gpu(shard).reserve(geometry_.shard_capacity(count)));
  }
}

Array::~Array() { leave_site(true); }

bool Array::can_be_shuffled() const {
  return shards() > 1 && geometry_.lengths.size() > 1 && !geometry_.has_padded_rows() &&
         geometry_.shape()[1] >= shards() && site_->engine().may_shard();
}

void Array::make_current_on_host() {
  if (on_host_) return;
  if (saved_) {
    std::memcpy(host(), saved_.get(), range_.bytes().size());
    return written_on_host();
  }
  if (!in_shards_) {
    throw Failure(
        FFTLIFT_LOST,
        "the array's contents were on a GPU that has failed, was reset, or belongs to the "
        "parent process");
  }
  move(Side::out, host());
  on_host_ = true;
}

void Array::make_current_in_shards() {
  if (in_shards_) return;
  make_current_on_host();
  if (!site_) return;
  order_ = Order::natural;
  move(Side::in, host());
  in_shards_ = true;
}

void Array::move(Side side, std::byte* array) {
  Engine& engine = site_->engine();
  const PinCache::Use use = engine.pins().use(AddressRange::of(array, range_.bytes()), side);
  std::vector<HostBox> boxes;
  for (Index shard = 0; shard < shards(); ++shard) {
    boxes.push_back(host_box(geometry_, order_, shards(), shard));
  }
  Trip trip{.tiles = {{}}};
  for (Index shard = 0; const HostBox& box : boxes) {
    (side == Side::in ? trip.tiles[0].uploads : trip.tiles[0].downloads)
        .push_back({array, &box, data(shard), &site_->gpu(shard), &site_->stream(shard),
                    &site_->stream(shard), use.pinned() && suits_dma(box)});
    ++shard;
  }
  site_->synchronize();
  engine.mover().run(trip);
}

// Each GPU collects its new shard from all the old ones, then copies it over its own.
void Array::put_in(Order order) {
  make_current_in_shards();
  if (order == order_ || shards() == 1) return;
  Geometry stored = geometry_;
  stored.spectral = true;
  const std::vector<Index> shape = stored.shape();
  const Bytes element = geometry_.bytes() / (shape[0] * shape[1]);
  const Bytes capacity = geometry_.shard_capacity(shards());
  std::vector<std::byte*> scratch;
  for (Index shard = 0; shard < shards(); ++shard)
    scratch.push_back(site_->scratch(shard, capacity));
  site_->synchronize();
  for (Index to = 0; to < shards(); ++to) {
    const auto target = stored.box(order, shards(), to).slices;
    for (Index from = 0; from < shards(); ++from) {
      const auto source = stored.box(order_, shards(), from).slices;
      const Slice rows = (order == Order::natural ? target : source)[0];
      const Slice columns = (order == Order::natural ? source : target)[1];
      const auto offset_in = [&](const std::vector<Slice>& box) {
        return element *
               ((rows.first - box[0].first) * box[1].count + columns.first - box[1].first);
      };
      site_->stream(to).copy({scratch[static_cast<std::size_t>(to)] + offset_in(target),
                              data(from) + offset_in(source), element * columns.count, rows.count,
                              element * target[1].count, element * source[1].count});
    }
  }
  site_->synchronize();
  overwrite_with([&] {
    for (Index shard = 0; shard < shards(); ++shard) {
      site_->stream(shard).copy({data(shard), scratch[static_cast<std::size_t>(shard)], capacity});
    }
  });
  order_ = order;
}

void Array::lose() {
  on_host_ = in_shards_ = false;
  saved_.reset();
}

void Array::overwrite_with(FunctionRef<void()> work) {
  try {
    work();
  } catch (const std::exception& error) {
    lose();
    const auto* device_error = dynamic_cast<const DeviceError*>(&error);
    if (device_error != nullptr && device_error->cause() == DeviceError::Cause::lost) throw;
    throw Failure(FFTLIFT_LOST, std::string("the array was partly overwritten when this failed: ") +
                                    error.what());
  }
}

void Array::written_on_host() {
  saved_.reset();
  on_host_ = true;
  in_shards_ = false;
}

void Array::written_in_shards(Order order) {
  saved_.reset();
  in_shards_ = site_ != nullptr;
  on_host_ = !in_shards_;
  order_ = shards() > 1 ? order : Order::natural;
}

void Array::leave_site(bool may_free) {
  if (!site_) return;
  if (may_free && !site_->engine().backend().was_reset()) {
    for (Index shard = 0; shard < site_->gpus(); ++shard) drain(site_->stream(shard));
  }
  if (!may_free) {
    // Kept where a leak checker can see that it is meant.
    struct Abandoned {
      std::shared_ptr<Site> site;
      std::vector<Gpu::Block> shards;
      const Abandoned* next;
    };
    static constinit std::atomic<const Abandoned*> abandoned{nullptr};
    abandoned = new Abandoned{site_, std::move(shards_), abandoned};
  }
  shards_.clear();
  site_.reset();
  in_shards_ = false;
  order_ = Order::natural;
}

void Array::save_and_leave_site() {
  try {
    if (in_shards_ && !on_host_ && range_.bytes() <= available_host_memory()) {
      auto copy = std::make_unique_for_overwrite<std::byte[]>(range_.bytes().size());
      move(Side::out, copy.get());
      saved_ = std::move(copy);
    }
  } catch (const std::exception& error) {
    log(LogLevel::info, error.what());  // its next use reports it lost
  }
  leave_site(false);
}

}  // namespace fftlift::resident
