#include "resident/site.h"

namespace fftlift::resident {

Site::Site(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {
  for (const auto& gpu : engine_->gpus()) stations_.push_back({gpu->stream()});
}

Site::~Site() {
  if (engine_->backend().was_reset()) return;
  for (const Station& station : stations_) drain(*station.stream);
}

std::byte* Site::scratch(Index index, Bytes bytes) {
  Station& station = stations_[static_cast<std::size_t>(index)];
  if (bytes > station.scratch_size) {
    synchronize();
    station.scratch.reset();
    station.scratch_size = {};
    station.scratch = gpu(index).reserve(bytes);
    station.scratch_size = bytes;
  }
  return station.scratch ? station.scratch->data() : nullptr;
}

void Site::synchronize() const {
  for (const Station& station : stations_) station.stream->synchronize();
}

}  // namespace fftlift::resident
