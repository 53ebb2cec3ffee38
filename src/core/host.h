// What this process may use of the machine.
#pragma once

#include <sched.h>

#include <optional>

#include "core/units.h"

namespace fftlift {

// This process's place among those that mpirun or Slurm started.
struct Rank {
  std::optional<int> global;
  int local = 0;
  int local_count = 1;
};

Rank rank_from_environment();

// The cores that affinity, the cgroup's quota and the other ranks leave to this process.
int usable_cores();

// Physical memory, or the cgroup's limit if that is less.
Bytes host_memory();
// What can be allocated now without swapping or passing the cgroup's limit.
Bytes available_host_memory();

// The cores of a NUMA node that this process may run on, or all of its cores if there are none.
cpu_set_t cores_near(int node);

}  // namespace fftlift
