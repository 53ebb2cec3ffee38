#include "cli/link_probe.h"

#include <cstring>

#include "cli/timing.h"
#include "device/loader.h"
#include "engine/gpu_choice.h"
#include "planner/tile_kernels.h"

namespace fftlift::cli {
namespace {

// Well past any cache. Larger arrays cross in parts of this size.
constexpr Bytes window = 256_MiB;

}  // namespace

LinkProbe::LinkProbe(const Options& options)
    : backend_(load_backend(options.backend)), host_(window * 2) {
  const StartedGpus started = start_gpus(*backend_, options, {});
  device_ = started.gpus[0]->id();
  info_ = started.gpus[0]->info();
  std::memset(host_.data(), 0x3c, (window * 2).size());
  pin_ = backend_->pin(host_.range());
  for (auto& stream : streams_) stream = backend_->make_stream(device_);
}

void LinkProbe::move(Side side, Stream& stream, std::byte* device, Bytes bytes) {
  for (Bytes first; first < bytes; first += window) {
    const Bytes size = std::min(window, bytes - first);
    stream.copy(side == Side::in ? Copy{device + first, host_.data(), size}
                                 : Copy{host_.data() + window, device + first, size});
  }
}

Seconds LinkProbe::round_trip(Bytes up, Bytes down, const std::optional<FftShape>& shape) {
  const auto fft = shape ? backend_->make_fft(device_, *shape) : nullptr;
  const Bytes side = round_up(std::max(up, down), device_alignment);
  const auto memory = backend_->allocate(device_, side * 2 + (fft ? fft->work_size() : Bytes{}));
  std::byte* in = memory->data();
  std::byte* out = shape && shape->kind == Kind::c2c ? in : in + side;
  Stream& stream = *streams_[0];
  return median_time([&] {
    move(Side::in, stream, in, up);
    if (shape) {
      stream.run(*fft, shape->kind == Kind::c2r ? Direction::backward : Direction::forward, in, out,
                 in + side * 2);
    }
    move(Side::out, stream, out, down);
    stream.synchronize();
  });
}

Seconds LinkProbe::both_ways(Bytes up, Bytes down) {
  const Bytes second = round_up(up, device_alignment);
  const auto memory = backend_->allocate(device_, second + down);
  return median_time([&] {
    move(Side::in, *streams_[0], memory->data(), up);
    move(Side::out, *streams_[1], memory->data() + second, down);
    for (const auto& stream : streams_) stream->synchronize();
  });
}

Seconds LinkProbe::floor(const Problem& problem) {
  const Bytes up = layout_of(problem, Side::in).bytes();
  const Bytes down = layout_of(problem, Side::out).bytes();
  if (!problem.batch.empty()) return both_ways(up, down);
  // cuFFT has nothing for the rest, so their floor is the link alone.
  if (problem.kind == Kind::r2r || problem.axes.empty() || problem.axes.size() > 3)
    return round_trip(up, down);
  FftShape shape = sharded_shape(problem);
  shape.padded = false;
  return round_trip(up, down, shape);
}

}  // namespace fftlift::cli
