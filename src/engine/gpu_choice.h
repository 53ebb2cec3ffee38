#pragma once

#include "core/host.h"
#include "core/options.h"
#include "engine/gpu.h"

namespace fftlift {

struct StartedGpus {
  Gpus gpus;
  double links = 1;  // as Machine counts them
};

// Starts the listed GPUs, or else this rank's own, or else all that have room, and leaves out any
// that cannot run fftlift's kernels. Throws DeviceError if none is left.
StartedGpus start_gpus(Backend& backend, const Options& options, const Rank& rank);

}  // namespace fftlift
