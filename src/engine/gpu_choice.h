#pragma once

#include "core/options.h"
#include "core/resources.h"
#include "engine/gpu.h"
#include "system/job.h"

namespace fftlift {

struct StartedGpus {
  Gpus gpus;
  Resources resources;
};

// Starts the listed GPUs, or else this rank's own, or else all that have room, and leaves out any
// that cannot run fftlift's kernels. Throws DeviceError if none is left.
StartedGpus start_gpus(Backend& backend, const Options& options, const Rank& rank);

}  // namespace fftlift
