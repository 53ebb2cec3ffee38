// One GPU and its link with nothing in between: the floor that fftlift is held against.
#pragma once

#include "core/options.h"
#include "device/backend.h"
#include "system/mappings.h"

namespace fftlift::cli {

class LinkProbe {
 public:
  // Throws DeviceError.
  explicit LinkProbe(const Options& options);

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] Backend& backend() { return *backend_; }
  [[nodiscard]] DeviceId device() const { return device_; }

  // Upload from pinned memory, cuFFT if there is a shape, and download, one after the other.
  Seconds round_trip(Bytes up, Bytes down, const std::optional<FftShape>& shape = {});
  Seconds both_ways(Bytes up, Bytes down);
  // The first for one transform, and the second for a batch.
  Seconds floor(const Problem& problem);

 private:
  void move(Side side, Stream& stream, std::byte* device, Bytes bytes);

  std::unique_ptr<Backend> backend_;
  DeviceId device_{};
  DeviceInfo info_;
  Pages host_;
  std::unique_ptr<Pin> pin_;
  std::array<std::unique_ptr<Stream>, 2> streams_;
};

}  // namespace fftlift::cli
