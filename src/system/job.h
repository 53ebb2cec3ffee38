// This process's place in a job that mpirun or Slurm started, and its share of the node's GPUs.
#pragma once

#include <sys/types.h>

#include <optional>

namespace fftlift {

struct Rank {
  std::optional<int> global;
  int local = 0;
  int local_count = 1;
};

Rank rank_from_environment();

// The process that started this node's ranks: mpirun, its daemon, or Slurm's. Nothing if this
// process is the only rank.
std::optional<pid_t> launcher_process();

// How many GPUs CUDA would show this process, found without starting it. 0 if there is no driver.
int visible_gpus();

// Of the GPUs that this process sees.
struct GpuShare {
  int first = 0;
  int count = 1;
  int sharers = 1;  // ranks on each of them, this one included
  int viewers = 1;  // ranks that see the same GPUs
};

// `job_gpus` are those of all ranks on this node.
GpuShare gpu_share(const Rank& rank, int visible, int job_gpus);
// The same, asking the launcher and the scheduler for the job's GPUs.
GpuShare gpu_share(const Rank& rank, int visible);

}  // namespace fftlift
