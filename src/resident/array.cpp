#include "resident/array.h"

#include <cstring>

#include "process/shield.h"
#include "resident/error.h"
#include "system/host.h"

namespace fftlift::resident {
namespace {

// Only the first length decides, so the operands and the two sides of a transform always agree.
Index shards_for(const Geometry& geometry, const Workspace& gpus) {
  const Index length = geometry.lengths[0];
  if (geometry.lengths.size() > 1) return length >= shortest_sharded_axis ? gpus.size() : 1;
  const bool crowds_one_gpu = real_size(geometry.precision) * 16 * length > gpus.gpu(0).bound();
  return crowds_one_gpu && geometry.storage != Storage::padded && length >= most_shards
             ? gpus.size()
             : 1;
}

}  // namespace

ResidentArray::ResidentArray(std::byte* host, Geometry geometry, AddressRange field,
                             std::shared_ptr<ResidentGpus> gpus)
    : range_(AddressRange::of(host, geometry.bytes())),
      field_(field),
      geometry_(std::move(geometry)),
      gpus_(std::move(gpus)) {
  if (gpus_)
    device_ = std::make_unique<DeviceArray>(gpus_->workspace, geometry_,
                                            shards_for(geometry_, gpus_->workspace));
}

bool ResidentArray::can_be_shuffled() const {
  return !geometry_.has_padded_rows() && geometry_.can_be_shuffled(shards()) &&
         gpus_->engine->may_shard();
}

void ResidentArray::make_current_on_host() {
  if (on_host_) return;
  if (is_lost()) {
    throw Failure(
        FFTLIFT_LOST,
        "the array's contents were on a GPU that has failed, was reset, or belongs to the "
        "parent process");
  }
  is_poisoned_ = false;
  if (is_saved_) {
    std::memcpy(host(), saved_.get(), range_.bytes().size());
    is_saved_ = false;
  } else {
    copy(Side::out, host());
  }
  on_host_ = true;
  note_first_bytes();
}

void ResidentArray::make_current_on_gpus() {
  if (device_ && device_->is_valid()) return;
  make_current_on_host();
  if (device_) copy(Side::in, host());
  note_first_bytes();
}

void ResidentArray::copy(Side side, std::byte* array) {
  flush();
  Engine& engine = *gpus_->engine;
  const PinCache::Use use = engine.pins().use(AddressRange::of(array, range_.bytes()), side);
  device_->copy(side, array, use.access(), engine.pipelines());
}

void ResidentArray::put_in(Order order) {
  make_current_on_gpus();
  if (order == this->order() || shards() == 1) return;
  flush();
  try {
    device_->reorder(order);
  } catch (const std::exception& error) {
    if (!is_lost()) throw;
    rethrow_as_loss(error);
  }
}

void ResidentArray::replicate() {
  if (device_->has_replicas()) return;
  make_current_on_host();
  flush();
  device_->replicate(host(), gpus_->engine->pipelines());
}

void ResidentArray::flush() const {
  if (gpus_) gpus_->queue.flush({device_.get()});
}

void ResidentArray::written_on_host() {
  lose();
  on_host_ = true;
  is_poisoned_ = false;
}

void ResidentArray::written_on_gpus(Order order) {
  if (!device_) return written_on_host();
  lose();
  device_->written_in(order);
  note_first_bytes();
}

void ResidentArray::set_domain(Domain domain) {
  if (geometry_.storage != Storage::padded || domain == geometry_.domain) return;
  flush();
  geometry_.domain = domain;
}

void ResidentArray::lose() {
  on_host_ = is_saved_ = is_fetched_ = false;
  if (device_) device_->invalidate();
}

void ResidentArray::fetch() {
  make_current_on_host();
  is_fetched_ = true;
}

void ResidentArray::sent() {
  written_on_host();
  is_fetched_ = true;
}

void ResidentArray::poison_if_stale() {
  if (is_fetched_ || is_poisoned_ || host_users_ > 0) return;
  const std::size_t size = range_.bytes().size();
  if (on_host_ && !(device_ && device_->is_valid())) {
    std::memcpy(room_to_save(), host(), size);
    is_saved_ = true;
  }
  std::memset(host(), 0xff, size);
  on_host_ = false;
  is_poisoned_ = true;
  note_first_bytes();
}

std::byte* ResidentArray::room_to_save() {
  if (!saved_) saved_ = std::make_unique_for_overwrite<std::byte[]>(range_.bytes().size());
  return saved_.get();
}

void ResidentArray::note_first_bytes() {
  std::memcpy(first_bytes_.data(), host(), std::min(first_bytes_.size(), range_.bytes().size()));
}

bool ResidentArray::has_new_first_bytes() const {
  return std::memcmp(first_bytes_.data(), host(),
                     std::min(first_bytes_.size(), range_.bytes().size())) != 0;
}

void ResidentArray::leave_gpus(bool may_free) noexcept {
  if (!gpus_) return;
  if (!may_free) {
    // Kept where a leak checker can see that it is meant.
    struct Abandoned {
      std::shared_ptr<ResidentGpus> gpus;
      DeviceArray* device;
      const Abandoned* next;
    };
    static constinit std::atomic<const Abandoned*> abandoned{nullptr};
    abandoned = new (std::nothrow) Abandoned{gpus_, device_.release(), abandoned};
  } else if (gpus_->engine->backend().was_reset()) {
    gpus_->queue.discard();
  } else {
    if (!succeeds([&] { flush(); })) gpus_->queue.discard();
    gpus_->workspace.drain();
  }
  device_.reset();
  gpus_.reset();
}

void ResidentArray::save_and_leave_gpus() {
  try {
    if (device_ && device_->is_valid() && !on_host_ && range_.bytes() <= available_host_memory()) {
      copy(Side::out, room_to_save());
      is_saved_ = true;
    }
  } catch (const std::exception& error) {
    log(LogLevel::info, error.what());  // its next use reports it lost
  }
  leave_gpus(false);
}

}  // namespace fftlift::resident
